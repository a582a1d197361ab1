package yarn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/check"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
)

// Options are what [Load] needs besides the scripts.
type Options struct {
	// Game has the definitions that the scripts will be registered with. Scripts can use its
	// quests, dialogs and variables, and each [Function] and [Command] in it.
	Game []nodes.Definition
	// Language is the BCP 47 tag of the language that the scripts are written in. The default is "en".
	Language string
	// Strategy is how line groups and node groups choose, until a script says otherwise.
	Strategy dialog.Strategy
	// Folder is put before the names of files in messages.
	Folder string
}

// A Project is a folder of scripts, compiled.
type Project struct {
	// Definitions are the dialogs, the variables that Options.Game lacks, and the translations.
	Definitions []nodes.Definition
	// Warnings are about what works, but perhaps not as the writer meant.
	Warnings []error
}

// Load compiles the .yarn files in files, at any depth, as one project, and reads the translators'
// sheets among them. Its error has a line for each mistake, as file:line:column: cause.
func Load(files fs.FS, options Options) (Project, error) {
	lang, err := language.Parse(cmp.Or(options.Language, "en"))
	if err != nil {
		return Project{}, fmt.Errorf("language of the scripts: %w", err)
	}
	g, err := survey(options.Game)
	if err != nil {
		return Project{}, err
	}
	scripts, err := readScripts(files, options.Folder)
	if err != nil {
		return Project{}, err
	}
	var errs syntax.Errors
	trees := make([]*syntax.File, len(scripts))
	for i, script := range scripts {
		tree, more := syntax.Parse(script.Name, script.Data)
		trees[i], errs = tree, append(errs, more...)
	}
	p := newProgram(g, options.Strategy)
	checked, more := check.Check(trees, p.environment())
	p.Project, errs = checked, append(errs, more...)

	// Compiling goes on after a mistake, since it finds more of them.
	c := compiler{program: p, words: newWords(p, lang, options.Folder), errs: errs, warnings: checked.Warnings}
	project := c.project()
	sheets, err := dialog.LoadSheets(files)
	if err := errors.Join(c.errs.Err(), err); err != nil {
		return Project{}, err
	}
	project.Definitions = append(project.Definitions, sheets)
	return project, nil
}
