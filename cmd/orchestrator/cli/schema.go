package cli

import (
	"fmt"
	"os"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
)

type schemaCommand struct {
	File string `arg:"" optional:"" help:"The file to write, in place of standard output."`
}

func (c *schemaCommand) Run(con console, definitions []nodes.Definition) error {
	schema, err := invoker.Schema(definitions)
	if err != nil {
		return err
	}
	schema = append(schema, '\n')
	if c.File == "" {
		_, err = con.out.Write(schema)
		return err
	}
	err = replaceFile(c.File, 0o644, func(file *os.File) error {
		_, err := file.Write(schema)
		return err
	})
	if err != nil {
		return fmt.Errorf("write schema %s: %w", c.File, err)
	}
	return nil
}
