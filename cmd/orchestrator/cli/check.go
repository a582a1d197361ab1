package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/persist/record"
)

type checkCommand struct {
	Seed    uint64       `placeholder:"N" help:"Seed of the play."`
	Effort  int          `default:"1" help:"Multiply the moves that each tree is given, from 1 to 1000."`
	Strict  bool         `help:"Fail on warnings too."`
	Content contentFlags `embed:""`
	Output  jsonFlag     `embed:""`

	Manifest manifestFlags `embed:""`
}

type checkReport struct {
	Trees []string `json:"trees"`
	// Faults are found without playing: in role files, in registration and against the manifest.
	Faults   []string       `json:"faults"`
	Findings []checkFinding `json:"findings,omitempty"`
	// Definitions is how many were played, and Ended how many of those reached an ending.
	Definitions int `json:"definitions"`
	Ended       int `json:"ended"`
	// TextWarnings are about unfinished translations.
	TextWarnings []string `json:"text_warnings,omitempty"`
	roleReport
	manifestReport
}

type checkFinding struct {
	explore.Finding
	Fails bool `json:"fails"`
}

// Validate is called by kong, which reports its error as a wrong command line.
func (c *checkCommand) Validate() error {
	if c.Effort < 1 || c.Effort > 1000 {
		return fmt.Errorf("--effort is %d: want 1 to 1000", c.Effort)
	}
	return nil
}

func (c *checkCommand) Run(ctx context.Context, con console, definitions []nodes.Definition, types *instruction.Types) error {
	loaded, loadErr := c.Content.load(definitions, types)
	report := checkReport{Trees: []string{}, Faults: []string{}, roleReport: reportRoles(loaded)}
	var played explore.Report
	inv, err := invoker.New(loaded.definitions, invoker.Config{})
	// Content that loaded only in part is not played or compared, since what it lacks would pass for faults.
	if err = errors.Join(loadErr, err); err == nil {
		played, err = explore.RunContext(ctx, loaded.definitions, explore.Config{Seed: c.Seed, Effort: c.Effort})
		if ctx.Err() != nil {
			return unfinished(ctx, ctx.Err())
		}
		var flaws []error
		report.TextWarnings, flaws = splitUnfinished(inv.Warnings())
		err = errors.Join(append(flaws, err, c.Manifest.compare(inv, loaded.definitions, c.Strict, &report.manifestReport))...)
	}
	if err != nil {
		for _, fault := range strings.Split(err.Error(), "\n") {
			report.Faults = append(report.Faults, relative(fault))
		}
	}
	report.Definitions, report.Ended = played.Definitions, played.Ended
	for _, t := range played.Trees {
		report.Trees = append(report.Trees, t.Tree)
	}
	failures := len(report.Faults)
	if c.Strict {
		failures += len(report.Warnings) + len(report.TextWarnings)
	}
	for _, f := range played.Findings {
		f.File = relative(f.File)
		fails := c.Strict || f.Proven()
		report.Findings = append(report.Findings, checkFinding{f, fails})
		if fails {
			failures++
		}
	}
	if failures == 0 {
		if err := c.Manifest.write(report.manifestReport); err != nil {
			return err
		}
	}
	if err := c.show(con, report, failures == 0); err != nil || failures == 0 {
		return err
	}
	return errors.New("check definitions: " + english.Plural(failures, "fault", ""))
}

// relative removes the working directory from the start of a path or an error message.
func relative(text string) string {
	dir, err := os.Getwd()
	if err != nil {
		return text
	}
	return strings.TrimPrefix(text, filepath.ToSlash(dir)+"/")
}

func (c *checkCommand) show(con console, report checkReport, ok bool) error {
	if c.Output.JSON {
		return con.json(report)
	}
	lines := slices.Clone(report.Faults)
	for _, warning := range slices.Concat(report.Warnings, report.TextWarnings) {
		lines = append(lines, "warning: "+warning)
	}
	for _, t := range report.GameTypes {
		lines = append(lines, "game type: "+t.Class+" "+t.Name)
	}
	for _, f := range report.GameFacts {
		lines = append(lines, "game fact: "+f.Class+" "+f.Name)
	}
	for _, warning := range report.PatchWarnings {
		lines = append(lines, "warning: "+warning)
	}
	for _, f := range report.Findings {
		lines = append(lines, f.Lines()...)
	}
	if ok {
		summary := "ok: " + english.Plural(report.Definitions, "tree", "")
		if n := len(report.Roles); n > 0 {
			summary += ", " + english.Plural(n, "role", "")
		}
		if n := len(report.Findings) + len(report.Warnings) + len(report.TextWarnings) + len(report.PatchWarnings); n > 0 {
			summary += ", " + english.Plural(n, "warning", "")
		}
		lines = append(lines, summary)
	}
	if len(report.Trees) == 0 && len(report.Faults) > 0 {
		lines = append(lines, "played no definition to an ending: fix the faults above first")
	} else {
		lines = append(lines, fmt.Sprintf("played %d of %s to an ending", report.Ended, english.Plural(report.Definitions, "definition", "")))
	}
	return con.lines(lines)
}

const manifestFormat = 1

// A manifest records the shapes of a release's trees, sorted by name.
type manifest struct {
	Format int            `json:"manifest"`
	Trees  []record.Shape `json:"trees"`
}

// manifestFlags have check compare the definitions with those of the last release.
type manifestFlags struct {
	Manifest      string `placeholder:"FILE" help:"Fail on an edit since this manifest that breaks saves and has no new version."`
	WriteManifest string `placeholder:"FILE" help:"Record the shape of every definition, if the check passes."`
}

type manifestReport struct {
	PatchWarnings []string `json:"patch_warnings,omitempty"`
	shapes        []record.Shape
}

// compare returns the edits since the manifest that would break saves, and adds warnings to report.
func (f manifestFlags) compare(inv *invoker.Invoker, definitions []nodes.Definition, strict bool, report *manifestReport) error {
	report.shapes = inv.Shapes()
	if f.Manifest == "" {
		return nil
	}
	released, err := readManifest(f.Manifest)
	if err != nil {
		return fmt.Errorf("read manifest: %w", err)
	}
	versions := versionsByName(report.shapes, definitions)
	faults := []error{inv.CheckMemories(released.Trees)}
	if faults[0] == nil {
		report.PatchWarnings = append(report.PatchWarnings, inv.PossibleMoves(released.Trees)...)
	}
	for _, was := range released.Trees {
		version, defined := versions[was.Tree]
		if defined && version < was.Version {
			faults = append(faults, fmt.Errorf("%s: the version is lowered from %d to %d, which sets aside every save", was.Tree, was.Version, version))
			continue
		}
		breaks, err := inv.Breaks(was)
		if err != nil {
			return fmt.Errorf("read manifest: %s: %w", f.Manifest, err)
		}
		if !defined && len(breaks) > 0 {
			faults = append(faults, fmt.Errorf("%s: it is no longer defined: list a RenameTree or a RetireTree for its saves", was.Tree))
			continue
		}
		for _, node := range slices.Sorted(maps.Keys(breaks)) {
			stuck := fmt.Errorf("%s: saves of version %d at %q would be set aside: %w", was.Tree, was.Version, node, breaks[node])
			switch {
			case version == was.Version:
				faults = append(faults, fmt.Errorf("%w; raise the version and add a migration", stuck))
			case strict:
				faults = append(faults, stuck)
			default:
				report.PatchWarnings = append(report.PatchWarnings, stuck.Error())
			}
		}
	}
	return errors.Join(faults...)
}

// versionsByName gives each tree's version under its name, and under each of its former names.
func versionsByName(shapes []record.Shape, definitions []nodes.Definition) map[string]uint64 {
	versions := map[string]uint64{}
	for _, s := range shapes {
		versions[s.Tree] = s.Version
	}
	for known := 0; known < len(versions); {
		known = len(versions)
		for _, d := range definitions {
			renamed, _ := d.(nodes.Successor)
			if version, ok := versions[renamed.To]; ok {
				versions[renamed.From] = version
			}
		}
	}
	return versions
}

func readManifest(path string) (m manifest, err error) {
	text, err := readJSON(path)
	if err != nil {
		return m, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&m); {
	case m.Format > manifestFormat:
		return m, fmt.Errorf("%s has format %d, and this release reads up to %d", path, m.Format, manifestFormat)
	case m.Format < 1 || m.Trees == nil:
		return m, fmt.Errorf("%s is not a manifest: make one with --write-manifest", path)
	case err != nil:
		return m, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func (f manifestFlags) write(report manifestReport) error {
	if f.WriteManifest == "" {
		return nil
	}
	err := replaceFile(f.WriteManifest, 0o644, func(file *os.File) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", "  ")
		return encoder.Encode(manifest{Format: manifestFormat, Trees: report.shapes})
	})
	if err != nil {
		return fmt.Errorf("write manifest %s: %w", f.WriteManifest, err)
	}
	return nil
}
