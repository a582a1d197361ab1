package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
)

// RoleTypes sets the types that role files may name. Start from
// [instruction.Builtin] and add the studio's own.
func RoleTypes(types *instruction.Types) Option { return Option{kong: kong.Bind(types)} }

// addRoles adds the roles in a folder. Even with an error, it adds those that can be registered
// together with the definitions.
func (c *content) addRoles(dir string, options rolefile.Options) error {
	files, err := openFolder("role", dir)
	if err != nil {
		return err
	}
	c.roles, err = rolefile.Load(files, options)
	registers := func(more ...nodes.Definition) bool {
		_, refused := invoker.New(slices.Concat(c.definitions, more), invoker.Config{})
		return refused == nil
	}
	if !registers(c.roles.Definitions()...) && registers() {
		// The roles and the definitions are each valid alone, so the conflict can only be over a name.
		c.roles.Roles = slices.DeleteFunc(c.roles.Roles, func(role instruction.Role) bool {
			taken := !registers(role)
			if taken {
				err = errors.Join(err, fmt.Errorf("%s.json: a brain written in Go already has the name %q: rename the file", role.Name, role.Name))
			}
			return taken
		})
	}
	c.definitions = append(c.definitions, c.roles.Definitions()...)
	for _, warning := range c.roles.Warnings {
		c.warnings = append(c.warnings, warning.Error())
	}
	return err
}

// A roleReport is the part of a check that is about role files.
type roleReport struct {
	Roles     []string            `json:"roles,omitempty"`
	Warnings  []string            `json:"role_warnings,omitempty"`
	GameTypes []rolefile.GameType `json:"game_types,omitempty"`
	GameFacts []rolefile.GameFact `json:"game_facts,omitempty"`
}

func reportRoles(c content) roleReport {
	report := roleReport{Warnings: c.warnings, GameTypes: c.roles.GameTypes, GameFacts: c.roles.GameFacts}
	for _, role := range c.roles.Roles {
		report.Roles = append(report.Roles, role.Name)
	}
	return report
}
