package invokertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

// Player is the owner that a story is about, unless [Import] or [Story.As] names another.
const Player events.Owner = "player.1"

// A Story drives a world for one test. Its methods stop the test at the first
// thing that is wrong, so call them from the test's goroutine. Most return the
// story, so that an action and what it must cause fit on one line.
//
// Where a method takes any number of [events.Data], they are merged.
type Story struct {
	*session
	// as is empty in the story that New returns.
	as events.Owner
}

// A session is what the views of a story share.
type session struct {
	t testing.TB
	settings
	build func() []nodes.Definition

	// live is never restored. twin takes the same steps, and is saved and restored after each.
	// It is nil with WithoutRestarts.
	live, twin *world.World
	// history is kept for the replay, and so only if there is a twin.
	history []playedStep
	stepLog stepLog

	// unread are the commands that no expectation has taken.
	unread []events.Command
	// requests are those that still await a reply.
	requests []events.Command
	// rejections and faults must be expected before the next action.
	rejections []events.Command
	faults     []string
	// stopped says that the story has failed the test.
	stopped bool
}

type settings struct {
	start      time.Time
	seed       uint64
	snapshot   []byte
	noRestarts bool
	// player and exported are set by Import.
	player   events.Owner
	exported []byte
}

// An Option changes how a story is set up.
type Option func(*settings)

// StartAt sets the time at which the story begins. The default is noon UTC on
// Tuesday, 1 January 2030.
func StartAt(t time.Time) Option { return func(s *settings) { s.start = t } }

// Seed decides the story's random numbers. The default is 0.
func Seed(seed uint64) Option { return func(s *settings) { s.seed = seed } }

// From begins the story in a saved world, such as [Story.Snapshot] returns. With
// changed definitions, that rehearses a patch.
func From(snapshot []byte) Option { return func(s *settings) { s.snapshot = snapshot } }

// WithoutRestarts plays the story once and never saves it. It is for long
// simulations, and for tests whose lambdas count their own calls.
func WithoutRestarts() Option { return func(s *settings) { s.noRestarts = true } }

// New begins a story. Its runs share the definitions, as all the owners of one
// server do.
func New(t testing.TB, definitions []nodes.Definition, options ...Option) *Story {
	t.Helper()
	return Rebuilding(t, func() []nodes.Definition { return definitions }, options...)
}

// Rebuilding is [New] for definitions that a function makes. It calls build again
// at each restore, so whatever they hide is lost, as it is in a real restart.
func Rebuilding(t testing.TB, build func() []nodes.Definition, options ...Option) *Story {
	t.Helper()
	w := &session{t: t, build: build}
	w.start = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	for _, set := range options {
		set(&w.settings)
	}
	var err error
	w.live, err = w.open(w.start, w.snapshot, w.trace)
	if err == nil && !w.noRestarts {
		w.twin, err = w.open(w.start, w.snapshot, nil)
	}
	if err == nil && w.snapshot != nil {
		w.requests, err = savedRequests(w.snapshot)
	}
	if err != nil {
		t.Fatal(fmt.Errorf("begin story: %w", err))
	}
	s := &Story{session: w}
	t.Cleanup(s.end)
	if w.exported != nil {
		s.importPlayer()
	}
	return s
}

// open makes a world. All have one epoch, so that their command ids agree.
func (w *session) open(now time.Time, snapshot []byte, trace func(invoker.Trace)) (*world.World, error) {
	inv, err := world.New(w.build(), world.Config{Now: now, Epoch: 1, Seed: w.seed, Trace: trace})
	if err == nil && snapshot != nil {
		err = inv.Restore(snapshot)
	}
	return inv, err
}

func (w *session) trace(t invoker.Trace) {
	w.stepLog.note(t)
	if t.Kind == invoker.TraceFault {
		w.faults = append(w.faults, fmt.Sprintf("%s: %v", cmp.Or(t.Path, "an extension"), t.Err))
	}
}

// As returns the same story, as seen by another owner.
func (s *Story) As(owner events.Owner) *Story {
	s.t.Helper()
	s.must(owner.Validate())
	return &Story{session: s.session, as: owner}
}

func (s *Story) owner() events.Owner { return cmp.Or(s.as, s.player, Player) }

// end replays even a story that has failed, since hidden state may be the cause.
func (s *Story) end() {
	s.t.Helper()
	if unexpected := s.unexpected(); unexpected != "" && !s.stopped {
		s.t.Error(s.report(unexpected))
	}
	if err := s.replay(); err != nil {
		s.t.Error(s.report(err.Error()))
	}
}

func (s *Story) fail(format string, args ...any) {
	s.t.Helper()
	s.stopped = true
	s.t.Fatal(s.report(fmt.Sprintf(format, args...)))
}

func (s *Story) must(err error) {
	s.t.Helper()
	if err != nil {
		s.fail("%v", err)
	}
}

// Import begins the story with an exported owner, to reproduce what happened to it.
// The owner keeps its name and stands in for [Player]. The story begins at the time of
// the export, unless a later [StartAt] says otherwise. The bytes are read and checked as
// the import command does, so they may be a file in UTF-8 or UTF-16.
func Import(exported []byte) Option {
	var head struct {
		Owner events.Owner `json:"owner"`
		At    time.Time    `json:"at"`
	}
	text, _ := record.ReadJSON("export", exported) // the import itself says what is wrong
	_ = json.Unmarshal(text, &head)
	return func(s *settings) {
		s.player, s.exported = head.Owner, append([]byte{}, exported...)
		if !head.At.IsZero() {
			s.start = head.At
		}
	}
}

// importPlayer is a step, so that what a patch sends on arrival can be expected.
func (s *Story) importPlayer() {
	s.t.Helper()
	s.step("an exported owner is imported", func(inv *world.World) error {
		_, err := inv.Import(s.exported, "")
		return err
	})
	saved, err := savedRequests(s.Snapshot())
	s.must(err)
	for _, request := range saved {
		if !slices.ContainsFunc(s.requests, func(c events.Command) bool { return c.ID == request.ID && c.Owner == request.Owner }) {
			s.requests = append(s.requests, request)
		}
	}
}
