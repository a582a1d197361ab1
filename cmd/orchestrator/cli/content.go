package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai/instruction"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
)

// contentFlags name the folders of content files, and are embedded by every command that loads
// definitions. Each kind of file has a flag here, an entry in folders and in contentExtensions, and a step in load.
type contentFlags struct {
	Roles       string   `placeholder:"DIR" help:"Load NPC brains from the JSON role files in this folder."`
	GameTypes   bool     `help:"Leave unknown types in role files to the game."`
	LeaveToGame []string `placeholder:"TYPE" help:"Leave these built-in types in role files to the game."`
	Yarn        string   `placeholder:"DIR" help:"Load dialogs from the .yarn files in this folder, with any translators' sheets there."`
	YarnLang    string   `placeholder:"TAG" help:"Language that the .yarn files are written in, if not English."`
	Texts       string   `placeholder:"DIR" help:"Load the translators' sheets and JSON texts in this folder, ahead of those built in."`
}

// Validate is called by kong for each command that embeds the flags.
func (f contentFlags) Validate() error {
	if f.GameTypes && f.Roles == "" {
		return errors.New("--game-types needs --roles")
	}
	if len(f.LeaveToGame) > 0 && f.Roles == "" {
		return errors.New("--leave-to-game needs --roles")
	}
	if f.YarnLang != "" && f.Yarn == "" {
		return errors.New("--yarn-lang needs --yarn")
	}
	return nil
}

// folders returns the folders that load reads.
func (f contentFlags) folders() []string {
	return slices.DeleteFunc([]string{f.Yarn, f.Texts, f.Roles}, func(dir string) bool { return dir == "" })
}

// content is the definitions written in Go, together with those from files.
type content struct {
	definitions []nodes.Definition
	// warnings are about the files. Only check --strict fails on them.
	warnings []string
	roles    rolefile.Set
}

// load reads the folders afresh. It changes nothing in the definitions that it is given, since a
// reload calls it while they are running. Its error has one fault on each line, and comes with
// whatever could be loaded, so that check can go on to find more.
func (f contentFlags) load(definitions []nodes.Definition, types *instruction.Types) (content, error) {
	c := content{definitions: slices.Clone(definitions)}
	var faults []error
	if f.Roles != "" {
		faults = append(faults, c.addRoles(f.Roles, rolefile.Options{Types: types, GameTypes: f.GameTypes, LeaveToGame: strings.Join(f.LeaveToGame, ",")}))
	}
	if f.Yarn != "" {
		faults = append(faults, c.addYarn(f.Yarn, f.YarnLang))
	}
	if f.Texts != "" {
		faults = append(faults, c.addTexts(f.Texts))
	}
	return c, errors.Join(faults...)
}

// addTo is load for a command that stops at a fault. It prints each on a line of its own.
func (f contentFlags) addTo(con console, log *slog.Logger, definitions []nodes.Definition, types *instruction.Types) ([]nodes.Definition, error) {
	c, err := f.load(definitions, types)
	for _, warning := range c.warnings {
		log.Warn("content file", "problem", warning)
	}
	if err != nil {
		return nil, listFaults(con, err)
	}
	return c.definitions, nil
}

// listFaults prints each fault of a load on a line of its own, and returns an error that counts them.
func listFaults(con console, err error) error {
	faults := strings.Split(err.Error(), "\n")
	for _, fault := range faults {
		con.note("%s", fault)
	}
	return errors.New("load content: " + english.Plural(len(faults), "fault", ""))
}

// A loadError is a fault in the content files.
type loadError struct{ error }

// loader returns load as the host wants it. Its error is a [loadError].
func (f contentFlags) loader(definitions []nodes.Definition, types *instruction.Types) func() (host.Content, error) {
	return func() (host.Content, error) {
		var c content
		digest, err := readSteadily(f.folders(), func() (err error) {
			c, err = f.load(definitions, types)
			return err
		})
		if err != nil {
			return host.Content{}, loadError{err}
		}
		return host.Content{Definitions: c.definitions, Digest: digest, Warnings: c.warnings}, nil
	}
}

// openFolder opens a folder of one kind of content, such as "role".
func openFolder(kind, dir string) (fs.FS, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("read %s folder: %w", kind, err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("read %s folder: %s is a file: give the folder that holds it", kind, dir)
	}
	return os.DirFS(dir), nil
}
