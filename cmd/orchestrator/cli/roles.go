package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
)

// RoleTypes sets the types that role files may name. Start from
// [instruction.Builtin] and add the studio's own.
func RoleTypes(types *instruction.Types) Option { return Option{kong: kong.Bind(types)} }

// roleFlags are embedded by the commands that load definitions.
type roleFlags struct {
	Roles     string `placeholder:"DIR" help:"Load NPC brains from the JSON role files in this folder."`
	GameTypes bool   `help:"Leave unknown types in role files to the game."`
}

// Validate is called by kong for each command that embeds the flags.
func (f roleFlags) Validate() error {
	if f.GameTypes && f.Roles == "" {
		return errors.New("--game-types needs --roles")
	}
	return nil
}

// load reads the role files. Even with an error, it returns the roles that can be registered
// together with the definitions.
func (f roleFlags) load(definitions []nodes.Definition, types *instruction.Types) (rolefile.Set, error) {
	if f.Roles == "" {
		return rolefile.Set{}, nil
	}
	if info, err := os.Stat(f.Roles); err != nil {
		return rolefile.Set{}, fmt.Errorf("read role folder: %w", err)
	} else if !info.IsDir() {
		return rolefile.Set{}, fmt.Errorf("read role folder: %s is a file: give the folder that holds it", f.Roles)
	}
	set, err := rolefile.Load(os.DirFS(f.Roles), rolefile.Options{Types: types, GameTypes: f.GameTypes})
	registers := func(more ...nodes.Definition) bool {
		_, refused := invoker.New(slices.Concat(definitions, more), invoker.Config{})
		return refused == nil
	}
	if registers(set.Definitions()...) || !registers() {
		return set, err
	}
	// The roles and the definitions are each valid alone, so the conflict can only be over a name.
	set.Roles = slices.DeleteFunc(set.Roles, func(role instruction.Role) bool {
		taken := !registers(role)
		if taken {
			err = errors.Join(err, fmt.Errorf("%s.json: a brain written in Go already has the name %q: rename the file", role.Name, role.Name))
		}
		return taken
	})
	return set, err
}

// addTo adds the roles to the definitions. It prints each fault on a line of its own.
func (f roleFlags) addTo(con console, log *slog.Logger, definitions []nodes.Definition, types *instruction.Types) ([]nodes.Definition, error) {
	set, err := f.load(definitions, types)
	for _, warning := range set.Warnings {
		log.Warn("role file", "problem", warning.Error())
	}
	if err != nil {
		faults := strings.Split(err.Error(), "\n")
		for _, fault := range faults {
			con.note("%s", fault)
		}
		return nil, errors.New("load roles: " + english.Plural(len(faults), "fault", ""))
	}
	return slices.Concat(definitions, set.Definitions()), nil
}

// A roleReport is the part of a check that is about role files.
type roleReport struct {
	Roles     []string            `json:"roles,omitempty"`
	Warnings  []string            `json:"role_warnings,omitempty"`
	GameTypes []rolefile.GameType `json:"game_types,omitempty"`
}

func reportRoles(set rolefile.Set) roleReport {
	report := roleReport{GameTypes: set.GameTypes}
	for _, role := range set.Roles {
		report.Roles = append(report.Roles, role.Name)
	}
	for _, warning := range set.Warnings {
		report.Warnings = append(report.Warnings, warning.Error())
	}
	return report
}
