package rpc

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker"
)

func TestALostHolderMayHaveFinishedWhatItHadBegun(t *testing.T) {
	t.Parallel()
	server, err := natsbus.StartServer(natsbus.ServerConfig{World: events.DefaultWorld, Dir: t.TempDir(), Listen: "127.0.0.1:0"})
	require.NoError(t, err)
	defer server.Close()
	conn, err := server.Connect()
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.Subscribe("work.*", func(msg *nats.Msg) {
		if msg.Subject == "work.begun" {
			envelope{Progress: &report{Stage: "checking"}}.send(msg)
		}
		envelope{Error: &invoker.QueryError{Code: "unavailable", Message: NoHolder + " 0"}}.send(msg)
	})
	require.NoError(t, err)
	for subject, want := range map[string]string{"work.begun": "may or may not have finished", "work.unheard": NoHolder} {
		_, err := Call[struct{}](t.Context(), conn, subject, struct{}{}, time.Minute, nil)
		require.ErrorContains(t, err, want)
		assert.Equal(t, "unavailable", Coded(err).Code)
	}
}
