package inspector

import (
	"net/http"

	"github.com/throughline-engine/throughline/invoker/host/internal/access"
)

// Config says who may use the inspector. Whoever may can change any owner.
type Config struct {
	// Token, if set, must come with every request: as a bearer token, or as the
	// password of basic authentication.
	Token string
	// Loopback says that the server listens only there. A request for any other host
	// then comes from a site that has pointed its name at this machine, and is refused.
	// A token makes that check needless, so a proxy may then pass on its own name.
	Loopback bool
}

const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Guard passes on the requests that cfg allows, except changes from another origin.
func Guard(next http.Handler, cfg Config) http.Handler {
	next = http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case cfg.Token == "" && cfg.Loopback && !access.IsLoopback(r.Host):
			http.Error(w, "unknown host: want localhost or a loopback address", http.StatusForbidden)
		case cfg.Token != "" && !access.HasToken(r, cfg.Token):
			w.Header().Set("WWW-Authenticate", `Basic realm="Throughline", charset="UTF-8"`)
			http.Error(w, "give the token as a bearer token, or as the password", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
