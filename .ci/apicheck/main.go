// Apicheck lists the incompatible changes between the exported APIs of two copies of a
// module, and fails if there are any.
//
//	apicheck OLD-FOLDER NEW-FOLDER
//
// The rules are those of golang.org/x/exp/apidiff. Its own command compares one package
// at a time, so it reports a type that moved behind an alias as changed, and does not look
// inside it. Apicheck gives it each module as a single package, within which it follows aliases.
package main

import (
	"errors"
	"fmt"
	"go/types"
	"log"
	"os"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

// In the single package a name is its import path, a dot and its own name. One of these
// letters goes first, because the case of the first letter says whether a name is exported.
// Both are left out of the report.
const public, private = "Ω", "ω"

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: apicheck OLD-FOLDER NEW-FOLDER")
	}
	changes, err := incompatible(os.Args[1], os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	if len(changes) > 0 {
		log.Fatalf("incompatible changes:\n%s", strings.Join(changes, "\n"))
	}
}

func incompatible(oldDir, newDir string) (changes []string, err error) {
	before, err := load(oldDir)
	if err != nil {
		return nil, err
	}
	after, err := load(newDir)
	if err != nil {
		return nil, err
	}
	tidy := strings.NewReplacer(public, "", private, "", before.Path()+"/", "", before.Path()+".", "")
	for _, change := range apidiff.Changes(before, after).Changes {
		// That constant is there to report the format, so it rises with it.
		if message := tidy.Replace(change.Message); !change.Compatible && !strings.HasPrefix(message, "persist/record.FormatVersion: value changed") {
			changes = append(changes, message)
		}
	}
	return changes, nil
}

// load returns the module in dir as one package.
func load(dir string) (*types.Package, error) {
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes | packages.NeedModule}, "./...")
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", dir, err)
	}
	if len(loaded) == 0 {
		return nil, fmt.Errorf("load %s: it has no packages", dir)
	}
	for _, p := range loaded {
		for _, cause := range p.Errors {
			err = errors.Join(err, cause)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", dir, err)
	}
	whole := types.NewPackage(loaded[0].Module.Path, "api")
	for _, p := range loaded {
		importable := p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal")
		for _, name := range p.Types.Scope().Names() {
			object, prefix := p.Types.Scope().Lookup(name), private
			if importable && object.Exported() {
				prefix = public
			}
			whole.Scope().Insert(move(object, whole, prefix+p.PkgPath+"."+name))
		}
	}
	return whole, nil
}

// move returns object as a member of another package, under another name.
func move(object types.Object, to *types.Package, name string) types.Object {
	switch o := object.(type) {
	case *types.TypeName:
		// A generic alias denotes an instance of its target, which apidiff takes for another type.
		if alias, ok := o.Type().(*types.Alias); ok && alias.TypeParams().Len() > 0 {
			if target, ok := types.Unalias(alias).(*types.Named); ok && target.TypeParams().Len() == alias.TypeParams().Len() {
				return types.NewTypeName(o.Pos(), to, name, target.Origin())
			}
		}
		// Every use of the type points at o, so it is overwritten in place.
		*o = *types.NewTypeName(o.Pos(), to, name, o.Type())
		return o
	case *types.Func:
		return types.NewFunc(o.Pos(), to, name, o.Signature())
	case *types.Const:
		return types.NewConst(o.Pos(), to, name, o.Type(), o.Val())
	default:
		return types.NewVar(o.Pos(), to, name, o.Type())
	}
}
