// Package tagger adds the #line: tags that a project's scripts lack.
package tagger

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
)

// File is one script.
type File struct {
	Name string
	Data []byte
	// Added is how many tags Tag put in.
	Added int
}

// Tag returns the files that lacked tags, with those added and every other byte as it was. A shadow line needs none.
// Each tag is the ID that its line already had, so tagging changes no save and no translation.
// If a script has a syntax error, Tag returns every such error and no files.
func Tag(project []File) (changed []File, err error) {
	var errs syntax.Errors
	trees := make([]*syntax.File, len(project))
	for i, f := range project {
		var more syntax.Errors
		trees[i], more = syntax.Parse(f.Name, f.Data)
		errs = append(errs, more...)
	}
	if err := errs.Err(); err != nil {
		return nil, err
	}
	syntax.AssignIDs(trees)
	for i, f := range project {
		if f, err = tag(f, trees[i]); err != nil {
			return nil, err
		}
		if f.Added > 0 {
			changed = append(changed, f)
		}
	}
	return changed, nil
}

func tag(f File, tree *syntax.File) (File, error) {
	text, enc := syntax.Decode(f.Data)
	if same, err := enc.NewEncoder().Bytes([]byte(text)); err != nil || !bytes.Equal(same, f.Data) {
		return f, fmt.Errorf("%s: part of the file is not UTF-16 text, and would be lost: save it as UTF-8", f.Name)
	}
	var out strings.Builder
	copied, added := 0, 0
	for _, n := range tree.Nodes {
		for line := range n.Lines() {
			if !line.Tagged && line.Shadow == "" {
				out.WriteString(text[copied:line.End] + " #" + line.ID)
				copied = line.End
				added++
			}
		}
	}
	out.WriteString(text[copied:])
	data, err := enc.NewEncoder().Bytes([]byte(out.String()))
	if err != nil {
		return f, fmt.Errorf("%s: %w", f.Name, err)
	}
	// The tags may take a line or the file past its limit.
	_, errs := syntax.Parse(f.Name, data)
	return File{f.Name, data, added}, errs.Err()
}
