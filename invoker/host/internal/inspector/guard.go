package inspector

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// Config says who may use the inspector. Whoever may can change any owner.
type Config struct {
	// Token, if set, must come with every request: as a bearer token, or as the
	// password of basic authentication.
	Token string
	// Loopback says that the server listens only there. A request for any other host
	// then comes from a site that has pointed its name at this machine, and is refused.
	Loopback bool
}

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Guard passes on the requests that cfg allows, except changes from another origin.
// The handler of [New] is guarded already.
func Guard(next http.Handler, cfg Config) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case cfg.Loopback && !isLoopback(r.Host):
			http.Error(w, "unknown host: want localhost or a loopback address", http.StatusForbidden)
		case cfg.Token != "" && !hasToken(r, cfg.Token):
			w.Header().Set("WWW-Authenticate", `Basic realm="Throughline", charset="UTF-8"`)
			http.Error(w, "give the token as a bearer token, or as the password", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	addr, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && addr.IsLoopback()
}

func hasToken(r *http.Request, token string) bool {
	_, given, _ := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = rest
	}
	// Digests have one length, so the comparison does not give away the token's.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
