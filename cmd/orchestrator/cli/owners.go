package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/admin"
)

type exportCommand struct {
	Owner  events.Owner `arg:"" help:"Whom to export, such as player.42."`
	JSON   bool         `help:"Print it on one line."`
	Remote remoteFlags  `embed:""`
}

func (c *exportCommand) Run(ctx context.Context, con console) error {
	exported, err := runAdmin(ctx, con, c.Remote, admin.Export, admin.OwnerRequest{Owner: c.Owner})
	if err != nil {
		return fmt.Errorf("export %s: %w", c.Owner, err)
	}
	if c.JSON {
		return con.json(exported)
	}
	text, err := json.MarshalIndent(exported, "", "  ")
	if err != nil {
		return fmt.Errorf("export %s: %w", c.Owner, err)
	}
	for line := range strings.SplitSeq(string(text), "\n") {
		if err := con.printf("%s", line); err != nil {
			return err
		}
	}
	return nil
}

type importCommand struct {
	File   string       `arg:"" help:"What export printed."`
	As     events.Owner `placeholder:"OWNER" help:"Give it another name."`
	Remote remoteFlags  `embed:""`
}

func (c *importCommand) Run(ctx context.Context, con console) error {
	exported, err := readJSON(c.File)
	if err != nil {
		return fmt.Errorf("read export: %w", err)
	}
	answer, err := runAdmin(ctx, con, c.Remote, admin.Import, admin.ImportRequest{Export: exported, Owner: c.As})
	if err != nil {
		return fmt.Errorf("send %s: %w", c.File, err)
	}
	return con.printf("imported %s", answer.Owner)
}

type eraseCommand struct {
	Owner  events.Owner `arg:"" help:"Whom to erase, such as player.42."`
	Remote remoteFlags  `embed:""`
}

func (c *eraseCommand) Run(ctx context.Context, con console) error {
	if _, err := runAdmin(ctx, con, c.Remote, admin.Erase, admin.OwnerRequest{Owner: c.Owner}); err != nil {
		return fmt.Errorf("erase %s: %w", c.Owner, err)
	}
	return con.printf("erased %s from the world; streams, saves and backups keep what they hold", c.Owner)
}
