package cli

import (
	"errors"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

type checkCommand struct {
	Output jsonFlag `embed:""`
}

type checkReport struct {
	Trees  []string `json:"trees"`
	Faults []string `json:"faults"`
}

func (c *checkCommand) Run(con console, definitions []nodes.Definition) error {
	report := checkReport{Trees: []string{}, Faults: []string{}}
	if inv, err := invoker.New(definitions, invoker.Config{}); err != nil {
		report.Faults = strings.Split(err.Error(), "\n")
	} else {
		for _, outline := range inv.Outlines() {
			report.Trees = append(report.Trees, outline.Name)
		}
	}
	if err := c.show(con, report); err != nil || len(report.Faults) == 0 {
		return err
	}
	return errors.New("check definitions: " + english.Plural(len(report.Faults), "fault", ""))
}

func (c *checkCommand) show(con console, report checkReport) error {
	if c.Output.JSON {
		return con.json(report)
	}
	if len(report.Faults) == 0 {
		return con.printf("ok: %s", english.Plural(len(report.Trees), "tree", ""))
	}
	for _, fault := range report.Faults {
		if err := con.printf("%s", fault); err != nil {
			return err
		}
	}
	return nil
}
