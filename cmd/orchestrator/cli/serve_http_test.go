package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServeHTTPSettings(t *testing.T) {
	t.Setenv("THROUGHLINE_HTTP_TOKEN", "sesame")
	t.Setenv("THROUGHLINE_METRICS_TOKEN", "barley")
	parsed, err := parse(t, "serve --pprof")
	require.NoError(t, err)
	cfg := parsed.Serve.config(nil, nil)
	assert.Equal(t, "sesame", cfg.HTTPToken)
	assert.Equal(t, "barley", cfg.MetricsToken)
	assert.True(t, cfg.Pprof)

	_, err = parse(t, "serve --pprof --http off")
	require.ErrorContains(t, err, "--pprof needs an --http address")
}
