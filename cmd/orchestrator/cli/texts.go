package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

// addTexts must be the last step of a load, so that its folder comes before any other translations.
func (c *content) addTexts(dir string) error {
	folder, err := loadTranslations(dir)
	if err == nil {
		c.definitions = append(c.definitions, folder)
	}
	return err
}

func loadTranslations(dir string) (*dialog.Translations, error) {
	files, err := openFolder("text", dir)
	if err != nil {
		return nil, err
	}
	return dialog.LoadTranslations(files)
}

// splitUnfinished parts the warnings of unfinished translations from those that fail a check.
func splitUnfinished(warnings []error) (unfinished []string, faults []error) {
	for _, w := range warnings {
		if _, is := errors.AsType[dialog.UnfinishedError](w); is {
			unfinished = append(unfinished, w.Error())
		} else {
			faults = append(faults, w)
		}
	}
	return unfinished, faults
}

type textsCommands struct {
	Export textsExportCommand `cmd:"" help:"Write or update a CSV sheet for each language, in the folder of --texts."`
	Report textsReportCommand `cmd:"" help:"List each language's missing and outdated texts."`
}

// textsFlags are embedded by the texts commands.
type textsFlags struct {
	Languages []string     `arg:"" optional:"" name:"language" help:"A tag such as de or pt-BR. The default is every language that has been begun."`
	Content   contentFlags `embed:""`
}

// survey loads the content, and returns its texts with the progress of each chosen language.
func (f textsFlags) survey(con console, definitions []nodes.Definition, types *instruction.Types) (*dialog.Inventory, []dialog.Progress, error) {
	definitions, err := f.Content.addTo(con, slog.New(slog.DiscardHandler), definitions, types)
	if err != nil {
		return nil, nil, err
	}
	texts := &dialog.Inventory{}
	if _, err := invoker.New(append(definitions, texts), invoker.Config{Logger: slog.New(slog.DiscardHandler)}); err != nil {
		return nil, nil, err
	}
	languages := f.Languages
	if len(languages) == 0 {
		languages = texts.Languages()
	}
	all := []dialog.Progress{}
	for _, lang := range languages {
		progress, err := texts.Progress(lang)
		if err != nil {
			return nil, nil, err
		}
		all = append(all, progress)
	}
	return texts, all, nil
}

func summarize(p dialog.Progress) string {
	return fmt.Sprintf("%s: %s, %s missing, %s outdated", p.Lang, counted(p.Texts, "text"), comma(len(p.Missing)), comma(len(p.Outdated)))
}

type textsExportCommand struct {
	Flags      textsFlags `embed:""`
	Semicolons bool       `help:"Separate the cells of a new sheet with semicolons, as Excel expects where the comma is the decimal mark."`
}

// Validate is called by kong.
func (c *textsExportCommand) Validate() error {
	if c.Flags.Content.Texts == "" {
		return errors.New("name the folder for the sheets with --texts")
	}
	return nil
}

func (c *textsExportCommand) Run(con console, definitions []nodes.Definition, types *instruction.Types) error {
	dir := c.Flags.Content.Texts
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("make text folder: %w", err)
	}
	texts, languages, err := c.Flags.survey(con, definitions, types)
	if err != nil {
		return err
	}
	if len(languages) == 0 {
		return errors.New("no translation has been begun: name a language, as in `texts export de`")
	}
	folder, err := loadTranslations(dir)
	if err != nil {
		return err
	}
	for _, p := range languages {
		sheets, err := texts.Export(p.Lang, dialog.ExportOptions{Folder: folder, Semicolons: c.Semicolons})
		if err != nil {
			return fmt.Errorf("export %s: %w", p.Lang, err)
		}
		lines := []string{summarize(p)}
		for _, name := range slices.Sorted(maps.Keys(sheets)) {
			path := filepath.Join(dir, filepath.FromSlash(name))
			if err := replaceFile(path, 0o644, func(f *os.File) error { _, err := f.Write(sheets[name]); return err }); err != nil {
				return fmt.Errorf("write %s: %w", path, err)
			}
			lines = append(lines, "  wrote "+path)
		}
		if err := con.lines(lines); err != nil {
			return err
		}
	}
	return nil
}

type textsReportCommand struct {
	Flags  textsFlags `embed:""`
	Output jsonFlag   `embed:""`
}

func (c *textsReportCommand) Run(con console, definitions []nodes.Definition, types *instruction.Types) error {
	_, languages, err := c.Flags.survey(con, definitions, types)
	switch {
	case err != nil:
		return err
	case c.Output.JSON:
		return con.json(map[string][]dialog.Progress{"languages": languages})
	case len(languages) == 0:
		return con.printf("no translation has been begun")
	}
	for _, p := range languages {
		rows := slices.Concat([][]string{{summarize(p)}}, gapRows("missing", p.Missing), gapRows("outdated", p.Outdated))
		if err := con.table(rows); err != nil {
			return err
		}
	}
	return nil
}

func gapRows(state string, gaps []dialog.Gap) (rows [][]string) {
	for _, gap := range gaps {
		place := gap.File
		if gap.Line > 0 {
			place += ":" + strconv.Itoa(gap.Line)
		}
		rows = append(rows, []string{"  " + state, gap.ID, place, gap.Source})
	}
	return rows
}
