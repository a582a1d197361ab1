//go:build unix

package main

import (
	"crypto/x509"
	"encoding/pem"
	"flag"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var nginxBinary = flag.String("nginx", "", "with -browser, the nginx to put in front of the inspector")

// startNginx runs the manual's configuration, and returns its address and a client that trusts it.
func startNginx(t *testing.T, upstream string) (address string, client *http.Client) {
	// Only its certificate and its client are wanted.
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	dir, address := t.TempDir(), freeAddress(t)
	saveFile(t, dir, "inspector.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})))
	saveFile(t, dir, "inspector.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	// Run by root, nginx looks up a user and a group for workers, though it starts none here.
	config := "user root; daemon off; master_process off; pid nginx.pid; events {} http { access_log off;"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path temp;"
	}
	saveFile(t, dir, "nginx.conf", config+fromOperations(t, "server {", "443", address, "http://127.0.0.1:8080", upstream)+"}")
	startProgram(t, dir, *nginxBinary, "-p", dir, "-c", dir+"/nginx.conf", "-e", "stderr")
	return address, donor.Client()
}

func TestInspectorBehindATLSProxy(t *testing.T) {
	if *nginxBinary == "" {
		t.Skip("name an nginx with -nginx")
	}
	b := newBrowser(t)
	server := newOrchestrator(t, "--http-token", "s3cret").Start()
	address, client := startNginx(t, server.HTTP)
	// Chromium takes this name to loopback, and to the orchestrator it is like any other site's.
	host := strings.Replace(address, "127.0.0.1", "inspector.localhost", 1)
	status := func(method, path, token, origin string) int {
		r, err := http.NewRequestWithContext(t.Context(), method, "https://"+address+path, strings.NewReader("name=wave"))
		require.NoError(t, err)
		r.Host = host
		r.Header = http.Header{"Authorization": {"Bearer " + token}, "Origin": {origin}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := client.Do(r)
		if err != nil {
			return 0
		}
		defer response.Body.Close()
		return response.StatusCode
	}
	require.Eventually(t, func() bool { return status("GET", "/healthz", "", "") == http.StatusOK }, waitLimit, pollEvery)
	for _, path := range []string{"/", "/owner?name=player.1", "/assets/web/live.js", "/metrics"} {
		assert.Equal(t, http.StatusUnauthorized, status("GET", path, "", ""), path)
		assert.Equal(t, http.StatusUnauthorized, status("GET", path, "wrong", ""), path)
		assert.Equal(t, http.StatusOK, status("GET", path, "s3cret", ""), path)
	}
	const send = "/send?owner=player.1"
	assert.Equal(t, http.StatusUnauthorized, status("POST", send, "wrong", "https://"+host))
	assert.Equal(t, http.StatusForbidden, status("POST", send, "s3cret", "https://other.example"))
	assert.Equal(t, http.StatusAccepted, status("POST", send, "s3cret", "https://"+host))

	_, err := chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	require.NoError(t, err)
	b.open("https://maria:s3cret@" + host + "/owner?name=player.2")
	b.click(`[data-suggest="rat_cellar"]`)
	b.sees(`.node.waits[data-node="rats"]`)
	assert.Contains(t, server.Run("inspect", "player.2"), "rat_cellar")
}
