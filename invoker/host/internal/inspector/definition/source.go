package definition

import (
	"cmp"
	"fmt"
	"html/template"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/source"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// The lines of a content file that are shown before and after a place.
const linesBefore, linesAfter = 12, 60

type sourceView struct {
	// Place has the file's absolute path, if that is known.
	Place drawing.Place
	// Name and Back are the definition's name and address.
	Name, Back string
	Editors    []editor
	Lines      []line
	// IsContent says that the file would be shown if it were here.
	IsContent bool
}

type editor struct {
	Name    string
	Address template.URL
}

type line struct {
	Number int
	Text   string
}

// source answers only for a place that a definition names, so no address reads any other file.
func (s section) source(r *web.Request) (any, error) {
	t, err := s.treeOf(r)
	if err != nil {
		return nil, err
	}
	number, _ := strconv.Atoi(r.Query("line")) // No place is at line 0.
	place, named := t.Names(r.URL.Query().Get("file"), number)
	if !named {
		return nil, web.NotFound(fmt.Errorf("this definition has nothing at line %d of %.200q: it may have been reloaded", number, r.Query("file")))
	}
	path := source.Find(place.File, s.folders...)
	v := sourceView{Place: place, Name: cmp.Or(r.Query("tree"), r.Query("brain")), Back: t.Address()}
	if v.Place.File = cmp.Or(path, place.File); filepath.IsAbs(v.Place.File) {
		v.Editors = editorsFor(v.Place)
	}
	// A Go file may hold more than content, such as a key, so it is only linked to.
	if v.IsContent = slices.Contains([]string{".yarn", ".json"}, strings.ToLower(filepath.Ext(place.File))); v.IsContent && path != "" {
		v.Lines, err = readAround(path, place.Line)
	}
	return v, err
}

func (s section) treeOf(r *web.Request) (*drawing.Tree, error) {
	if name := r.Query("brain"); name != "" {
		_, t, err := s.brainTree(name)
		return t, err
	}
	o, err := s.outline(r.Query("tree"))
	if err != nil {
		return nil, err
	}
	return drawing.Of(o), nil
}

func editorsFor(p drawing.Place) []editor {
	path := "/" + strings.TrimPrefix(filepath.ToSlash(p.File), "/")
	code := url.URL{Scheme: "vscode", Host: "file", Path: fmt.Sprintf("%s:%d:%d", path, p.Line, max(p.Column, 1))}
	goLand := url.URL{Scheme: "goland", Host: "open", RawQuery: url.Values{"file": {p.File}, "line": {strconv.Itoa(p.Line)}}.Encode()}
	return []editor{{"VS Code", template.URL(code.String())}, {"GoLand", template.URL(goLand.String())}}
}

func readAround(path string, number int) (lines []line, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read source: %w", err)
	}
	at := 0
	for text := range strings.Lines(source.Decode(data)) {
		if at++; at > number+linesAfter {
			break
		}
		if at >= number-linesBefore {
			lines = append(lines, line{at, strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\t", "    ")})
		}
	}
	return lines, nil
}
