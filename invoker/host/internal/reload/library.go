package reload

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/throughline-engine/throughline/invoker/host/internal/partition"
	"github.com/throughline-engine/throughline/invoker/internal/catalog"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
	"github.com/throughline-engine/throughline/invoker/internal/patch"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/persist/record"
)

// Content is one load of the definitions. It does not change.
type Content struct {
	partition.Content
	// Catalog only describes the definitions, since each partition registers them for itself.
	Catalog *catalog.Catalog
	// Warnings are those of the loader.
	Warnings []string
	// Outlines returns those of the catalog, which it makes only once.
	Outlines func() []catalog.Outline
}

// NewContent refuses definitions that cannot be registered.
func NewContent(definitions []nodes.Definition, digest string, warnings []string) (*Content, error) {
	compiled, err := catalog.New(definitions, exec.Builtins())
	if err != nil {
		return nil, err
	}
	return &Content{partition.Content{Definitions: definitions, Digest: digest}, compiled, warnings, sync.OnceValue(compiled.Outlines)}, nil
}

// build identifies all that two processes must have in common besides the files.
func (c *Content) build(release string) string {
	sum := sha256.New()
	sum.Write([]byte(release))
	for _, s := range c.Catalog.Shapes() {
		sum.Write(record.EncodeShape(&s))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// newFaults returns the flaws that fail a check, and that the former content did not have. A start
// only logs those, since it has no other content to turn to.
func (c *Content) newFaults(former *Content) error {
	known := map[string]bool{}
	for _, flaw := range former.Catalog.Warnings {
		known[flaw.Error()] = true
	}
	return errors.Join(slices.DeleteFunc(slices.Clone(c.Catalog.Warnings), func(flaw error) bool {
		return known[flaw.Error()] || errors.As(flaw, new(dialog.UnfinishedError))
	})...)
}

// breaks describes the saves of the former content that c would set aside, and what it might pay again.
func (c *Content) breaks(former *Content) (warnings []string) {
	warnings = patch.PossibleMoves(c.Catalog, former.Catalog.Shapes())
	for _, was := range former.Catalog.Shapes() {
		name := c.Catalog.Successor(was.Tree)
		switch t := c.Catalog.ByName[name]; {
		case name == "" || t != nil && t.Shape.Fingerprint == was.Fingerprint && t.Version == was.Version:
		case t == nil:
			warnings = append(warnings, was.Tree+": it is no longer defined, so any save of it is set aside")
		default:
			broken, _ := patch.Breaks(c.Catalog, was) // It fails only on a shape that no catalog made.
			for _, node := range slices.Sorted(maps.Keys(broken)) {
				warnings = append(warnings, fmt.Sprintf("%s: any save at %q is set aside: %v", was.Tree, node, broken[node]))
			}
		}
	}
	return warnings
}

// A Library holds the content that a process plays.
type Library struct {
	// load is nil if the definitions are fixed.
	load    func() (*Content, error)
	current atomic.Pointer[Content]
	// changing is held by whatever changes current or prepared, or needs current to stay.
	changing *semaphore.Weighted
	// prepared passed the first round of the last reload.
	prepared *Content
}

// NewLibrary returns one that begins with some content, and gets later content from load.
func NewLibrary(first *Content, load func() (*Content, error)) *Library {
	l := &Library{load: load, changing: semaphore.NewWeighted(1)}
	l.current.Store(first)
	return l
}

// Current returns the content for a partition that starts now.
func (l *Library) Current() *Content { return l.current.Load() }

// Keep holds back any reload while use runs on the current definitions.
func (l *Library) Keep(ctx context.Context, use func([]nodes.Definition) error) error {
	return l.locked(ctx, func() error { return use(l.Current().Definitions) })
}

// Follow brings a partition up to date, in case a reload passed it over while it started.
// The router must hold the partition already, so that no later reload does.
func (l *Library) Follow(ctx context.Context, started partition.Client) error {
	err := l.locked(ctx, func() error { return started.Reload(ctx, l.Current().Content) })
	if ctx.Err() != nil || errors.Is(err, partition.ErrStopped) {
		return nil
	}
	return err
}

func (l *Library) locked(ctx context.Context, work func() error) error {
	if err := l.changing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.changing.Release(1)
	return work()
}

// read turns a loader's panic into an error, since a bad file must not stop play.
func (l *Library) read() (c *Content, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the loader panicked: %v", p)
		}
	}()
	return l.load()
}
