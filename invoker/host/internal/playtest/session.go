package playtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// Content is registered definitions, which take far more memory than a session does. Sessions may
// share one, but must then not be used at the same time.
type Content struct{ catalog *catalog.Catalog }

// Register refuses definitions as [invoker.New] does.
func Register(definitions []nodes.Definition) (*Content, error) {
	registered, err := catalog.New(definitions, exec.Builtins())
	if err != nil {
		return nil, err
	}
	return &Content{registered}, nil
}

// Config is what a session is given besides its content. Any of its functions may be nil, and
// none may call the session.
type Config struct {
	// Now is the calendar time to start at, and Seed decides the random numbers.
	Now  time.Time
	Seed uint64
	// Export, if set, is an exported owner to play as. Otherwise the player is a new player.1.
	Export []byte
	// World has the values that world variables start with, if not their defaults.
	World map[string]events.Value

	// OnCommand is given what the game would be sent, for any owner. A rejection of what the
	// session itself sent is returned as an error instead.
	OnCommand func(events.Command)
	// OnAnswer is given a prompt, before what follows from its answer. choice is nil for a line
	// that was only acknowledged.
	OnAnswer func(prompt, choice events.Value)
	// OnWait is told of a wait in a conversation, before it is skipped.
	OnWait func(time.Duration)
	// OnFault is told of content that goes wrong, and of a save that is set aside.
	OnFault func(error)
}

// A Session is one player and the world around it. It is not safe for concurrent use.
type Session struct {
	cfg    Config
	player events.Owner
	world  *world.World
	// requests await an answer, oldest first.
	requests []events.Command
	// epoch is that of the newest world. Each has its own, so that no command id is used twice.
	epoch uint64
}

// New starts a session, with its player online.
func New(content *Content, cfg Config) (*Session, error) {
	s := &Session{cfg: cfg, player: "player.1", epoch: uint64(cfg.Now.UnixMilli())}
	var err error
	if s.world, err = s.open(content, cfg.Now); err != nil {
		return nil, err
	}
	if err := s.begin(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Session) open(content *Content, now time.Time) (*world.World, error) {
	s.epoch++
	w, err := world.Open(content.catalog, record.Partition{}, world.Config{Now: now, Epoch: s.epoch, Seed: s.cfg.Seed, Trace: func(t invoker.Trace) {
		if t.Kind == invoker.TraceFault || t.Kind == invoker.TraceSetAside {
			s.fault(fmt.Errorf("%s: %w", cmp.Or(t.Path, t.Tree, "an extension"), t.Err))
		}
	}})
	if err == nil {
		w.Env.Funnels.Off = true
	}
	return w, err
}

func (s *Session) begin() (err error) {
	for _, v := range s.worldVariables(events.Value{}) {
		if value, given := s.cfg.World[v.Name]; given {
			if err := s.changeWorld(v.Name, value); err != nil {
				return err
			}
		}
	}
	s.world.Commands() // They only record how the world starts.
	if s.cfg.Export != nil {
		if s.player, err = s.world.Import(s.cfg.Export, ""); err != nil {
			return err
		}
		s.adoptRequests()
	}
	_, err = s.Send(events.Online, "")
	return err
}

// adoptRequests notes those that an imported player has open. A save does not hold their data.
func (s *Session) adoptRequests() {
	for _, n := range s.active() {
		if n.Request != "" {
			request := events.Command{ID: n.Request, Owner: s.player, Name: n.def.Path, Tree: n.Tree, Request: true}
			if len(n.def.Commands) == 1 {
				request.Name = n.def.Commands[0].Name
			}
			s.requests = append(s.requests, request)
		}
	}
}

// Player returns the owner that is being played.
func (s *Session) Player() events.Owner { return s.player }

// Now returns the session's calendar time.
func (s *Session) Now() time.Time { return s.world.Now() }

// Query answers a question about the player, as [invoker.Invoker.QueryWith] does.
func (s *Session) Query(what string, args events.Body) ([]byte, error) {
	return s.world.QueryWith(s.player, what, args)
}

// Send gives the player an event, and reports whether anything took it.
func (s *Session) Send(name string, data events.Body) (taken bool, _ error) {
	return s.SendTo(s.player, name, data)
}

// SendTo is Send for any owner, such as the zone of an NPC that the player escorts.
func (s *Session) SendTo(owner events.Owner, name string, data events.Body) (taken bool, _ error) {
	return s.deliver(events.Event{Owner: owner, Name: name, Data: data})
}

// Broadcast is Send for every owner that listens for the broadcast.
func (s *Session) Broadcast(name string, data events.Body) error {
	_, err := s.deliver(events.Event{Name: name, Data: data, Broadcast: true})
	return err
}

func (s *Session) deliver(e events.Event) (taken bool, _ error) {
	if err := s.world.HandleEvent(e); err != nil {
		return false, err
	}
	taken = slices.ContainsFunc(s.world.Outcomes(), func(o exec.Outcome) bool {
		return o.Result == exec.Handled || o.Result == exec.Counted || o.Result == exec.Finished || o.Result == exec.Faulted
	})
	if err := s.collect(e.Name); err != nil {
		return false, err
	}
	if e.Name == events.Reply {
		s.closeRequest(e.Data.Get("to").Text())
	}
	return taken, nil
}

func (s *Session) send(to events.Owner, name string, data events.Data) error {
	body, err := data.Body()
	if err == nil {
		_, err = s.deliver(events.Event{Owner: to, Name: name, Data: body})
	}
	return err
}

// Requests returns the commands that await the game's answer, oldest first.
func (s *Session) Requests() []events.Command { return slices.Clone(s.requests) }

// Reply answers the request that has an id, as the game would. data may be nil.
func (s *Session) Reply(id string, ok bool, data events.Value) error {
	i := slices.IndexFunc(s.requests, func(c events.Command) bool { return c.ID == id })
	if i < 0 {
		return errors.New("that request is not open")
	}
	owner, reply := s.requests[i].Owner, events.Data{"to": id, "ok": ok}
	if !data.IsNil() {
		reply["data"] = data
	}
	return s.send(owner, events.Reply, reply)
}

// collect passes on what the game has been sent. If the event that was just handled, whose name is
// sent, was rejected, it returns the reason.
func (s *Session) collect(sent string) (rejected error) {
	s.world.Live() // No game is there to move an NPC.
	for _, c := range s.world.Commands() {
		switch {
		case c.Name == events.EventRejected && rejected == nil && c.Data.Get("event").Text() == sent:
			rejected = errors.New(c.Data.Get("reason").Text())
			continue
		case c.Name == events.RequestCancelled:
			s.closeRequest(c.Data.Get("id").Text())
		case c.Request:
			// A reward that is offered again replaces the earlier offer.
			s.requests = slices.DeleteFunc(s.requests, func(open events.Command) bool { return c.Key != "" && open.Key == c.Key })
			s.requests = append(s.requests, c)
		}
		if s.cfg.OnCommand != nil {
			s.cfg.OnCommand(c)
		}
	}
	return rejected
}

func (s *Session) closeRequest(id string) {
	s.requests = slices.DeleteFunc(s.requests, func(c events.Command) bool { return c.ID == id })
}

func (s *Session) fault(err error) {
	if s.cfg.OnFault != nil {
		s.cfg.OnFault(err)
	}
}

// Reload plays other content from here on, by the rules of a patch. After an error the earlier content stays.
func (s *Session) Reload(content *Content) error {
	next, err := s.open(content, s.Now())
	if err != nil {
		return err
	}
	saved, err := s.world.Snapshot()
	if err == nil {
		err = next.Restore(saved)
	}
	if err != nil {
		return err
	}
	s.world = next
	return s.catchUp()
}

// catchUp patches the player if it needs that, and does all that is due.
func (s *Session) catchUp() error {
	err := s.world.FireDue(s.player)
	for more := true; more && err == nil; {
		more, err = s.world.Work(1024)
	}
	return errors.Join(err, s.collect(""))
}

// A Checkpoint is a session as it stood at one moment.
type Checkpoint struct {
	snapshot []byte
	requests []events.Command
	size     int
}

// Size estimates the memory that the session's state took then. The checkpoint takes no more.
func (c Checkpoint) Size() int { return c.size }

// Checkpoint returns the present moment, for [Session.Rewind].
func (s *Session) Checkpoint() (Checkpoint, error) {
	snapshot, err := s.world.Snapshot()
	size := max(len(snapshot), s.world.LoadedBytes()) // A snapshot is partly compressed.
	for _, request := range s.requests {
		size += len(request.Data)
	}
	return Checkpoint{snapshot, s.Requests(), size}, err
}

// Rewind goes back to one of the session's checkpoints, clock and dice included. It keeps the
// present content, so the player is patched if there has been a reload since.
func (s *Session) Rewind(to Checkpoint) error {
	if err := s.world.Rewind(to.snapshot, nil); err != nil {
		return err
	}
	s.requests = slices.Clone(to.requests)
	return s.catchUp()
}
