package host

import (
	"context"
	"errors"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/eventlog"
	"github.com/throughline-engine/throughline/invoker/host/internal/membership"
	"github.com/throughline-engine/throughline/invoker/host/internal/reload"
	"github.com/throughline-engine/throughline/invoker/host/internal/rpc"
	"github.com/throughline-engine/throughline/nodes"
)

// Content is what [Config.Load] returns.
type Content struct {
	// Definitions are all of them, whether they come from files or not.
	Definitions []nodes.Definition
	// Digest is a short text that differs whenever the files do, and is the same on any machine
	// that has the same files. It is required.
	Digest string
	// Warnings are logged, and given in the answer to a reload.
	Warnings []string
}

// A Reloaded says what a reload has done.
type Reloaded = admin.ReloadAnswer

// Reload calls [Config.Load], in every process of a cluster, and plays what it returns as a restart
// would. An [invoker.QueryError] with the code "refused" means that the running content stays, and has
// one fault on each line. Any failure is also logged, and shown in the status until a reload succeeds.
func (h *Host) Reload(ctx context.Context, p Progress) (Reloaded, error) {
	return h.commands.Reloads.Reload(ctx, struct{}{}, rpc.Progress(p))
}

// openLibrary loads the content to start with.
func (c Config) openLibrary() (*reload.Library, error) {
	if c.Load == nil {
		fixed, err := reload.NewContent(c.Definitions, "", nil)
		return reload.NewLibrary(fixed, nil), err
	}
	first, err := c.loadContent()
	if err != nil {
		return nil, err
	}
	for _, warning := range first.Warnings {
		c.Logger.Warn("content file", "problem", warning)
	}
	return reload.NewLibrary(first, c.loadContent), nil
}

func (c Config) loadContent() (*reload.Content, error) {
	loaded, err := c.Load()
	switch {
	case err != nil:
		return nil, err
	case loaded.Digest == "":
		return nil, errors.New("load content: it has no digest")
	}
	return reload.NewContent(loaded.Definitions, loaded.Digest, loaded.Warnings)
}

func (h *Host) reloadMember(cluster reload.Cluster) *reload.Member {
	return &reload.Member{Library: h.library, Router: h.router, Logger: h.cfg.Logger, Release: h.cfg.Release, Cluster: cluster}
}

// peers implements [reload.Cluster].
type peers struct {
	*membership.Process
	registers eventlog.Registers
	release   string
}

func (p peers) Promote(ctx context.Context, c *reload.Content) (uint64, error) {
	return membership.Promote(ctx, p.registers, p.release+c.Digest, c.Catalog.Shapes())
}

func (p peers) Announce(c *reload.Content, rank uint64) {
	p.SetRevision(membership.NewRevision(c.Catalog.Shapes(), rank))
}
