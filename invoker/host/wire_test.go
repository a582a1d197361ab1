package host_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

// During an upgrade, processes of two releases call each other's partitions.
func TestCallsBetweenProcessesKeepTheirNamesAndJSON(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.cfg.Partitions = 1
	r.start().send("player.1", "tree.start", `{"tree":"wolf_hunt"}`)
	r.send("zone.a", "tree.start", `{"tree":"wolf_hunt"}`)
	r.settle()
	exported, err := r.host.Export(t.Context(), "player.1")
	require.NoError(t, err)

	for _, c := range []struct{ name, body, path, want string }{
		{"status", `{"name":"","owner":"","offset":0,"limit":0,"before":""}`, "answer.ready", "true"},
		{"query", `{"owner":"player.1","name":"state"}`, "answer.trees.#", "1"},
		{"query", `{"owner":"player.1","name":"nothing"}`, "error.code", "unknown_query"},
		{"prospect", `{"owner":"player.1"}`, "answer.Nodes.0.Tree", "wolf_hunt"},
		{"zones", `{}`, "answer.0", "zone.a"},
		{"census", `{}`, "answer.owners", "2"},
		{"migrate", `{}`, "answer.places.0.saves", "2"},
		{"why", `{"owner":"player.1","limit":1,"before":"1000"}`, "answer.0.name", "tree.start"},
		{"import", `{"owner":"player.2","export":` + string(exported) + `}`, "answer", "player.2"},
		{"repair", `{"owner":"player.2","repair":{"action":"fail","tree":"absent"}}`, "error.code", "refused"},
		{"commands", `{"owner":"player.2"}`, "answer.0.name", "event.rejected"},
		{"post", `{}`, "answer", "{}"},
		{"erase", `{"owner":"player.2"}`, "answer", "{}"},
		{"future", `{}`, "error.code", "unavailable"},
	} {
		reply, err := r.conn.Request("game.internal.ask.0."+c.name, []byte(c.body), patience)
		require.NoError(t, err, c.name)
		assert.Equal(t, c.want, gjson.GetBytes(reply.Data, c.path).String(), "%s: %s", c.name, reply.Data)
	}

	// An export travels between processes as base64, though the admin command answers with JSON.
	reply, err := r.conn.Request("game.internal.ask.0.export", []byte(`{"owner":"player.1"}`), patience)
	require.NoError(t, err)
	var export struct{ Answer []byte }
	require.NoError(t, json.Unmarshal(reply.Data, &export))
	assert.Equal(t, "player.1", gjson.GetBytes(export.Answer, "owner").Str)
}

func TestTheAdminClientTellsProgressAndErrorCodes(t *testing.T) {
	t.Parallel()
	r := newRig(t).start()
	var stages []string
	client := admin.Client{Conn: r.conn, World: world, Timeout: patience, Progress: func(stage string, _ int) { stages = append(stages, stage) }}

	save, err := admin.Save.Send(t.Context(), client, admin.SaveRequest{Name: "first"})
	require.NoError(t, err)
	assert.Equal(t, "first", save.Name)
	assert.Contains(t, stages, "saving")

	_, err = admin.Load.Send(t.Context(), client, admin.SaveRequest{Name: "absent"})
	var failure *invoker.QueryError
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, "no_save", failure.Code)
}
