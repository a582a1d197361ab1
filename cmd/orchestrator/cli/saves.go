package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/persist/record"
)

type savingCommands struct {
	Save    saveCommand    `cmd:"" help:"Save the world under a name, while play goes on."`
	Saves   savesCommand   `cmd:"" help:"List or delete saves."`
	Load    loadCommand    `cmd:"" help:"Replace the world with a save."`
	Backup  backupCommand  `cmd:"" help:"Copy the running world to a file."`
	Unhalt  unhaltCommand  `cmd:"" help:"Let a world play on after backup --halt."`
	Restore restoreCommand `cmd:"" help:"Put a backup in a folder or a cluster that nothing serves from."`
	Compact compactCommand `cmd:"" help:"Shrink a store that nothing serves from."`
	Export  exportCommand  `cmd:"" help:"Print one owner as JSON."`
	Import  importCommand  `cmd:"" help:"Add an exported owner."`
	Erase   eraseCommand   `cmd:"" help:"End an owner's trees and delete its data."`
}

type saveCommand struct {
	Name   string      `arg:"" help:"Up to 64 letters, digits, - and _. A save of this name is replaced."`
	Remote remoteFlags `embed:""`
}

func (c *saveCommand) Run(ctx context.Context, con console) error {
	save, err := runAdmin(ctx, con, c.Remote, admin.Save, admin.SaveRequest{Name: c.Name})
	if err != nil {
		return fmt.Errorf("save world: %w", err)
	}
	return con.printf("saved %s, %s", save.Name, size(save.Bytes))
}

type savesCommand struct {
	List   listSavesCommand  `cmd:"" default:"withargs" help:"List the saves. The word list may be left out."`
	Delete deleteSaveCommand `cmd:"" help:"Delete a save."`
}

type listSavesCommand struct {
	Output jsonFlag    `embed:""`
	Remote remoteFlags `embed:""`
}

func (c *listSavesCommand) Run(ctx context.Context, con console) error {
	answer, err := runAdmin(ctx, con, c.Remote, admin.ListSaves, struct{}{})
	switch {
	case err != nil:
		return fmt.Errorf("list saves: %w", err)
	case c.Output.JSON:
		return con.json(answer)
	case len(answer.Saves) == 0:
		return con.printf("no saves yet")
	}
	rows := [][]string{{"NAME", "SAVED", "SIZE"}}
	for _, save := range answer.Saves {
		row := []string{save.Name, save.At.UTC().Format(time.DateTime + " MST"), size(save.Bytes)}
		if save.Damage != "" {
			row = append(row, "damaged: "+save.Damage)
		}
		rows = append(rows, row)
	}
	return con.table(rows)
}

type deleteSaveCommand struct {
	Name   string      `arg:"" help:"The save."`
	Remote remoteFlags `embed:""`
}

func (c *deleteSaveCommand) Run(ctx context.Context, con console) error {
	if _, err := runAdmin(ctx, con, c.Remote, admin.DeleteSave, admin.SaveRequest{Name: c.Name}); err != nil {
		return fmt.Errorf("delete save: %w", err)
	}
	return con.printf("deleted %s", c.Name)
}

type loadCommand struct {
	Name   string      `arg:"" help:"The save."`
	Remote remoteFlags `embed:""`
}

func (c *loadCommand) Run(ctx context.Context, con console) error {
	answer, err := runAdmin(ctx, con, c.Remote, admin.Load, admin.SaveRequest{Name: c.Name})
	if err != nil {
		return fmt.Errorf("load world: %w", err)
	}
	return con.printf("loaded %s; the world it replaced is the save %s", c.Name, answer.Replaced.Name)
}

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
	return con.lines(strings.Split(string(text), "\n"))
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
		if refusal, ok := errors.AsType[*invoker.QueryError](err); ok {
			refusal.Message = record.NameLines(refusal.Message, exported)
		}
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
