package cli

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
)

func (c *content) addYarn(dir, lang string) error {
	files, err := openFolder("Yarn", dir)
	if err != nil {
		return err
	}
	project, err := yarn.Load(files, yarn.Options{Game: c.definitions, Language: lang, Folder: filepath.ToSlash(dir)})
	c.definitions = append(c.definitions, project.Definitions...)
	for _, warning := range project.Warnings {
		c.warnings = append(c.warnings, warning.Error())
	}
	return err
}

type tagCommand struct {
	Yarn string `required:"" placeholder:"DIR" help:"Folder of the .yarn files, which are changed in place."`
}

func (c *tagCommand) Run(con console) error {
	files, err := openFolder("Yarn", c.Yarn)
	if err != nil {
		return err
	}
	tagged, err := yarn.Tag(files, filepath.ToSlash(c.Yarn))
	if err != nil {
		return listFaults(con, err)
	}
	if len(tagged) == 0 {
		return con.printf("every line has a tag")
	}
	for _, f := range tagged {
		if err := rewrite(filepath.FromSlash(f.Path), f.Data); err != nil {
			return fmt.Errorf("write %s: %w", f.Path, err)
		}
		if err := con.printf("%s: added %s", f.Path, counted(f.Added, "tag")); err != nil {
			return err
		}
	}
	return nil
}

// rewrite keeps a file's permissions, and a link to it.
func rewrite(path string, data []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	return replaceFile(path, info.Mode().Perm(), func(file *os.File) error {
		_, err := file.Write(data)
		return err
	})
}
