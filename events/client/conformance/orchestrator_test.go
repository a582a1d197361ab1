package conformance

import (
	"errors"
	"os"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// fare is the data of the toll's request. A double cannot hold its amount.
var fare = events.Data{"amount": int64(1<<53 + 1)}

// content is the sample game and two trees. The tree echo answers each event with a command that has the same
// data, so the commands show what the orchestrator counted, and in what order.
func content() []nodes.Definition {
	echo := func(event, command string, options ...nodes.AwaitOption) nodes.Node {
		return nodes.Forever("each_"+event, nodes.Await(event, event, append(options, nodes.Handle(func(c nodes.Context, e events.Event) error {
			c.Issue(events.Command{Name: command, Data: e.Data})
			return nil
		}))...))
	}
	return append(definitions.All(),
		nodes.Tree("echo", nodes.All("all",
			echo("earn", events.RewardGrant), echo("fair", events.RewardGrant, nodes.Broadcast()), echo("stumble", "flaky"))),
		nodes.Tree("toll", nodes.Request("fare", "gold.take", fare, time.Hour, func(c nodes.Context, ok bool, data events.Value) {
			c.Emit("toll.paid", events.Data{"ok": ok, "data": data})
		})),
	)
}

// An orchestrator is a real one in a process of its own, which the test watches over NATS.
type orchestrator struct {
	*process
	t     *testing.T
	data  string
	flags []string
	// These addresses change at each start.
	nats, http string
	conn       *nats.Conn
	stream     jetstream.Stream
	// read is the start of the event stream, as far as it has been read.
	read []events.Event

	mu sync.Mutex
	// heard has the sense and the intents of zones, by subject.
	heard map[string][]events.Value
}

var readyLine = regexp.MustCompile(`nats=nats://(\S+) http=(?:http://)?([^\s/]+)`)

func (o *orchestrator) start() {
	args := []string{os.Args[0], "serve", "--data", o.data, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}
	o.process = start(o.t, []string{roleVariable + "=orchestrator"}, append(args, o.flags...)...)
	line := o.readLine(o.t, "the orchestrator was ready")
	addresses := readyLine.FindStringSubmatch(line)
	require.NotNil(o.t, addresses, line)
	o.nats, o.http = addresses[1], addresses[2]

	var err error
	o.conn, err = nats.Connect(o.nats, nats.NoReconnect())
	require.NoError(o.t, err)
	o.t.Cleanup(o.conn.Close)
	for _, subject := range []string{senseSubject, intentSubject} {
		_, err = o.conn.Subscribe(subject, o.hear)
		require.NoError(o.t, err)
	}
	js, err := jetstream.New(o.conn)
	require.NoError(o.t, err)
	o.stream, err = js.Stream(o.t.Context(), events.DefaultWorld.EventStream())
	require.NoError(o.t, err)
}

func (o *orchestrator) hear(msg *nats.Msg) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.heard == nil {
		o.heard = map[string][]events.Value{}
	}
	o.heard[msg.Subject] = append(o.heard[msg.Subject], events.Body(msg.Data).Value())
}

// messages returns all that has been heard on senseSubject or intentSubject.
func (o *orchestrator) messages(subject string) []events.Value {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.heard[subject])
}

// stored returns the events of one name that the stream has.
func (o *orchestrator) stored(name string) []events.Event {
	for {
		msg, err := o.stream.GetMsg(o.t.Context(), uint64(len(o.read))+1)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return slices.DeleteFunc(slices.Clone(o.read), func(e events.Event) bool { return e.Name != name })
		}
		require.NoError(o.t, err)
		e := events.Event{ID: msg.Header.Get(jetstream.MsgIDHeader), Data: events.Body(msg.Data)}
		e.Owner, e.Name = events.ParseSubject(msg.Subject)
		o.read = append(o.read, e)
	}
}
