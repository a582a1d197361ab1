package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/explore"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
)

type checkCommand struct {
	Seed   uint64    `placeholder:"N" help:"Seed of the play."`
	Effort int       `default:"1" help:"Multiply the moves that each tree is given, from 1 to 1000."`
	Strict bool      `help:"Fail on warnings too."`
	Roles  roleFlags `embed:""`
	Output jsonFlag  `embed:""`

	Manifest manifestFlags `embed:""`
}

type checkReport struct {
	Trees []string `json:"trees"`
	// Faults are those found at registration.
	Faults   []string       `json:"faults"`
	Findings []checkFinding `json:"findings,omitempty"`
	// Ended counts the Definitions that were played to an ending.
	Definitions int `json:"definitions"`
	Ended       int `json:"ended"`
	roleReport
	manifestReport
}

type checkFinding struct {
	explore.Finding
	Fails bool `json:"fails"`
}

// Validate is called by kong, which makes its error one of usage.
func (c *checkCommand) Validate() error {
	if c.Effort < 1 || c.Effort > 1000 {
		return fmt.Errorf("--effort is %d: want 1 to 1000", c.Effort)
	}
	return c.Roles.validate()
}

func (c *checkCommand) Run(con console, definitions []nodes.Definition, types *instruction.Types) error {
	roles, unloaded := c.Roles.load(definitions, types)
	definitions = slices.Concat(definitions, roles.Definitions())
	report := checkReport{Trees: []string{}, Faults: []string{}, roleReport: reportRoles(roles)}
	played, err := explore.Run(definitions, explore.Config{Seed: c.Seed, Effort: c.Effort})
	if inv, refused := invoker.New(definitions, invoker.Config{}); refused == nil {
		err = errors.Join(append(inv.Warnings(), err, c.Manifest.compare(inv, definitions, c.Strict, &report.manifestReport))...)
	}
	if err := errors.Join(unloaded, err); err != nil {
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
		failures += len(report.Warnings)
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

// relative shortens a text that starts with a Go file below the working directory.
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
	lines := slices.Concat(report.Faults, report.lines(), report.patchLines())
	for _, f := range report.Findings {
		lines = append(lines, f.Lines()...)
	}
	if ok {
		summary := "ok: " + english.Plural(report.Definitions, "tree", "")
		if n := len(report.Roles); n > 0 {
			summary += ", " + english.Plural(n, "role", "")
		}
		if n := len(report.Findings) + len(report.Warnings) + len(report.PatchWarnings); n > 0 {
			summary += ", " + english.Plural(n, "warning", "")
		}
		lines = append(lines, summary)
	}
	if len(report.Trees) == 0 && len(report.Faults) > 0 {
		lines = append(lines, "played no definition to an ending: mend the faults above first")
	} else {
		lines = append(lines, fmt.Sprintf("played %d of %s to an ending", report.Ended, english.Plural(report.Definitions, "definition", "")))
	}
	for _, line := range lines {
		if err := con.printf("%s", line); err != nil {
			return err
		}
	}
	return nil
}
