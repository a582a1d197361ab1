package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strings"
)

// maxLines bounds what is shown of one function.
const maxLines = 8

// Functions reads the author's Go functions, parsing each file once. Its zero value is ready to use.
type Functions struct{ byFile map[string][]function }

type function struct {
	first, last int
	// inside counts the functions around it.
	inside int
	text   string
}

// At returns the body of the function at a line, or just its result if it is one return statement.
// It returns "" if the file is not here, has been edited since the build, or leaves a doubt.
func (f *Functions) At(file string, line int) (text string) {
	all, read := f.byFile[file]
	if !read {
		if all = readFunctions(Find(file)); f.byFile == nil {
			f.byFile = map[string][]function{}
		}
		f.byFile[file] = all
	}
	deepest := -1
	for _, fn := range all {
		switch {
		case line < fn.first || line > fn.last || fn.inside < deepest:
		case fn.inside == deepest: // two on one line
			text = ""
		default:
			text, deepest = fn.text, fn.inside
		}
	}
	return text
}

func readFunctions(path string) (all []function) {
	data, err := os.ReadFile(path)
	if err != nil || !olderThanProgram(path) {
		return nil
	}
	text, files := string(data), token.NewFileSet()
	file, err := parser.ParseFile(files, path, text, parser.SkipObjectResolution)
	if err != nil {
		return nil
	}
	ast.PreorderStack(file, nil, func(n ast.Node, around []ast.Node) bool {
		body := bodyOf(n)
		if body == nil || len(body.List) == 0 {
			return true
		}
		from, to := body.List[0].Pos(), body.List[len(body.List)-1].End()
		if only, ok := body.List[0].(*ast.ReturnStmt); ok && len(only.Results) == 1 {
			from = only.Results[0].Pos()
		}
		fn := function{first: files.Position(n.Pos()).Line, last: files.Position(n.End()).Line}
		fn.text = tidy(text[:files.Position(from).Offset], text[files.Position(from).Offset:files.Position(to).Offset])
		for _, outer := range around {
			if bodyOf(outer) != nil {
				fn.inside++
			}
		}
		all = append(all, fn)
		return true
	})
	return all
}

func bodyOf(n ast.Node) *ast.BlockStmt {
	switch n := n.(type) {
	case *ast.FuncDecl:
		return n.Body
	case *ast.FuncLit:
		return n.Body
	}
	return nil
}

func olderThanProgram(path string) bool {
	program, _ := os.Executable() // Stat then fails.
	built, err := os.Stat(program)
	edited, editedErr := os.Stat(path)
	return err == nil && editedErr == nil && !edited.ModTime().After(built.ModTime())
}

// tidy takes from each line of code the indentation of the line on which it starts, and cuts it short.
func tidy(before, code string) string {
	start := before[strings.LastIndexByte(before, '\n')+1:]
	indent := start[:len(start)-len(strings.TrimLeft(start, " \t"))]
	lines := strings.SplitN(strings.ReplaceAll(code, "\r", ""), "\n", maxLines+1)
	if len(lines) > maxLines {
		lines[maxLines] = "…"
	}
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(strings.TrimPrefix(line, indent), "\t", "  ")
	}
	return strings.Join(lines, "\n")
}
