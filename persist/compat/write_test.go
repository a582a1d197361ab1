package compat_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/persist"
)

var write = flag.String("write", "", "write the fixtures to this new file; testdata/write gives it")

func TestWriteFixtures(t *testing.T) {
	if *write == "" {
		t.Skip("testdata/write runs this in a released commit")
	}
	dir := t.TempDir()
	writeStore(t, dir)
	writeCluster(t, dir)
	out, err := orchestrator(t, "whole", "check", "--write-manifest", filepath.Join(dir, "manifest.json"))
	require.NoError(t, err, out)

	file, err := os.OpenFile(*write, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	require.NoError(t, err, "a fixture is never rewritten")
	archive := zip.NewWriter(file)
	require.NoError(t, archive.AddFS(os.DirFS(dir)))
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}

func writeStore(t *testing.T, dir string) {
	data := filepath.Join(dir, "data")
	r := alone(t, data).start(lostTale)
	r.playEarly()
	r.stop()
	_, _, err := persist.Compact(data) // folds all so far
	require.NoError(t, err)

	a := r.start().playLate()
	r.stop()
	a.write(t, filepath.Join(dir, "store.json"))
	// The command "backup" makes a save and copies it.
	save, err := os.ReadFile(filepath.Join(data, "saves", "kept.save"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "backup"), save, 0o600))

	journal, err := bbolt.Open(filepath.Join(data, "journal.db"), 0, &bbolt.Options{ReadOnly: true})
	require.NoError(t, err)
	defer journal.Close()
	require.NoError(t, journal.View(func(tx *bbolt.Tx) error {
		require.NotZero(t, tx.Bucket([]byte("changes")).Stats().KeyN, "entries that are not folded")
		return nil
	}))
}

func writeCluster(t *testing.T, dir string) {
	const parcels = "game.internal.event.parcel"
	streams := filepath.Join(dir, "cluster")
	r, server := clustered(t, streams)
	r.cfg.SnapshotBytes = 1
	r.start(lostTale).playEarly()
	require.Eventually(t, func() bool {
		return len(r.messages("GAME_LOG", "game.internal.log.snapshot.>", 1)) >= partitions
	}, patience, 10*time.Millisecond)
	r.cfg.SnapshotBytes = 0
	a := r.start().playLate()

	// The event stream takes the raid's last kill, and has no room for the messages that pay its members.
	r.stop()
	r.connect(server.URL())
	r.send("party.late", "ogre", "")
	state := r.stream(world.EventStream()).CachedInfo().State
	r.cfg.Streams.MaxEventBytes = int64(state.Bytes) + 1
	r.launch()
	r.await("the kill", func(s host.Status) bool { return s.Lag == 0 })
	require.NotEmpty(t, r.messages("GAME_LOG", "game.internal.log.entries.>", 1))
	require.Empty(t, r.messages(world.EventStream(), parcels, state.LastSeq))
	r.stop()
	server.Close()

	// A copy goes on to send those messages. With them added, the original is as a kill
	// would leave it just after they were sent.
	copied := t.TempDir()
	require.NoError(t, os.CopyFS(copied, os.DirFS(streams)))
	r, _ = clustered(t, copied)
	sent := r.start().messages(world.EventStream(), parcels, state.LastSeq)
	// What follows the party's messages was committed only by the copy, so the original cannot have sent it.
	pays := slices.IndexFunc(sent, func(msg *jetstream.RawStreamMsg) bool { return bytes.Contains(msg.Data, []byte("party.late")) })
	require.NotEqual(t, -1, pays)
	r, server = clustered(t, streams)
	r.connect(server.URL())
	for _, name := range []string{world.EventStream(), world.CommandStream()} {
		config := r.stream(name).CachedInfo().Config
		config.MaxBytes = -1
		_, err := r.js.UpdateStream(t.Context(), config)
		require.NoError(t, err)
	}
	_, err := r.js.PublishMsg(t.Context(), &nats.Msg{Subject: sent[pays].Subject, Header: sent[pays].Header, Data: sent[pays].Data})
	require.NoError(t, err)
	server.Close()
	a.write(t, filepath.Join(dir, "cluster.json"))
}

func (r *testHost) playEarly() {
	for _, o := range []events.Owner{"player.busy", "player.done", "player.dead"} {
		r.accept(o, "cellar")
		r.send(o, "kill", `{"creature":"rat","amount":3}`)
		r.send(o, "search", `{"crate":76561198000000001}`)
	}
	r.send("player.done", "kill", `{"creature":"rat","amount":2}`)
	r.send("player.done", "search", `{"crate":"b"}`)
	r.send("player.dead", "died", "")
	r.accept("player.runner", "errand")
	r.send("player.runner", "run", "")
	r.accept("player.daily", "daily")
	r.send("player.daily", "chore", "")
	r.send("player.online", "online", "")
	r.accept("player.online", "patrol")
	r.send("player.online", "round", "")
	r.send("player.offline", "tree.start", `{"tree":"vigil"}`)
	r.send("player.guest", "tree.start", `{"tree":"festival"}`)
	r.send("player.bard", "tree.start", `{"tree":"lost_tale"}`)
	r.send("player.bard", "listen", "")
	r.send("player.buyer", "state.set",
		`{"account":76561198000000001,"sheet":{"Guild":-9223372036854775807,"Titles":["Zoë"],"Scores":{"aim":0.1}}}`)
	r.send("player.buyer", "tree.start", `{"tree":"purchase","params":{"receiver":9223372036854775807}}`)
	for party, members := range map[events.Owner]string{"party.early": "a b", "party.late": "c d e f"} {
		for member := range strings.FieldsSeq(members) {
			r.send(party, "party.join", events.Body(`{"player":"`+member+`"}`))
		}
		r.accept(party, "raid")
		r.send(party, "ogre", "")
	}
	r.accept(events.MainWorld, "siege")
	r.settle()
	r.accept("player.knight", "defence")
	r.settle()
	r.send("player.knight", "hit", `{"damage":60}`)

	for _, brain := range []events.Body{"wolf", "guard", "squire", "sentry", "doorman"} {
		r.send("zone.town", "npc.spawn", `{"npc":"`+brain+`","brain":"`+brain+`","pos":[1,2,0]}`)
	}
	r.send("zone.den", "npc.spawn", `{"npc":"cub","brain":"wolf","pos":[0,0,0]}`)
	r.send("zone.den", "brain.push", `{"npc":"cub","brain":"fear","seconds":9000000}`)
	r.send("zone.town", "npc.event", `{"npc":"doorman","name":"knock"}`)
	r.settle()
	r.sense(`"state":"Alert`)
	r.send("zone.town", "attacked", `{"target":"wolf","attacker":"p1","damage":40}`)
	r.send("zone.town", "attacked", `{"target":"squire","attacker":"p1","damage":7}`)
	r.send("zone.town", "speech", `{"speaker":"p1","text":"Come"}`)
	r.settle()
	r.sense(`"state":"AGGRO"`, `"state":"follow"`, `"state":"fight`)
}

// sense shows the town a player, and waits until the list of its NPCs has each text.
func (r *testHost) sense(texts ...string) {
	require.NoError(r, r.conn.Publish("game.sense.town",
		[]byte(`{"full":true,"entities":[{"id":"p1","kind":"player","pos":[90,2,0],"attitude":"hostile"}]}`)))
	for _, text := range texts {
		require.Eventually(r, func() bool { return strings.Contains(string(r.query("zone.town", "npcs")), text) },
			patience/4, 10*time.Millisecond, "%s in %s", text, r.query("zone.town", "npcs"))
	}
}

// playLate makes the save "kept", asks about the owners, and then leaves commands unpublished.
func (r *testHost) playLate() (a answers) {
	r.send("player.bard", "look", "")
	r.accept("player.owed", "parcel")
	r.send("player.owed", "fetch", "")
	r.send("player.talker", "dialog.start", `{"dialog":"smith"}`)
	r.choose("player.talker", "gift")
	r.send("player.sleeper", "tree.start", `{"tree":"nap"}`)
	r.settle()
	var err error
	a.Position, err = r.client.Latest(r.Context())
	require.NoError(r, err)
	a.At, a.Published, a.Request = time.Now(), r.commands(), r.commands("gold.take")[0].ID
	_, err = r.host.Save(r.Context(), "kept", nil)
	require.NoError(r, err)

	a.Queries, a.Exports = map[events.Owner]map[string]json.RawMessage{}, map[events.Owner]json.RawMessage{}
	for owner, queries := range map[string][]string{
		"player.busy player.done player.dead player.online player.owed player.knight world.main": {"state", "journal"},
		"player.offline player.guest player.bard player.buyer":                                   {"state"},
		"player.talker":      {"state", "dialog"},
		"party.early":        {"state", "journal", "party"},
		"zone.town zone.den": {"npcs"},
		// The answers about these change with time, or below.
		"player.daily player.sleeper player.runner": nil,
	} {
		for name := range strings.FieldsSeq(owner) {
			o := events.Owner(name)
			a.Exports[o], err = r.host.Export(r.Context(), o)
			require.NoError(r, err)
			if queries != nil {
				a.Queries[o] = map[string]json.RawMessage{}
			}
			for _, what := range queries {
				a.Queries[o][what] = json.RawMessage(r.query(o, what))
			}
		}
	}
	require.Contains(r, string(a.Exports["player.sleeper"]), `"sleep"`, "the nap ended too soon: run this again")

	r.cfg.Streams.MaxCommandBytes = int64(r.stream(world.CommandStream()).CachedInfo().State.Bytes) + 1
	r.launch()
	r.accept("player.runner", "errand")
	r.send("player.runner", "run", "")
	r.await("the errand", func(s host.Status) bool { return s.Lag == 0 })
	a.Unpublished = r.host.Status(r.Context()).Outbox
	require.NotZero(r, a.Unpublished)
	return a
}

func (a answers) write(t *testing.T, path string) {
	text, err := json.Marshal(a)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, text, 0o600))
}
