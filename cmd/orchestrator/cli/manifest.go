package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/persist/record"
)

const manifestFormat = 1

// A manifest is the shapes of a release's trees, sorted by name.
type manifest struct {
	Format int            `json:"manifest"`
	Trees  []record.Shape `json:"trees"`
}

// manifestFlags are the part of check that is about the last release.
type manifestFlags struct {
	Manifest      string `placeholder:"FILE" help:"Fail on an edit since this manifest that breaks saves and has no new version."`
	WriteManifest string `placeholder:"FILE" help:"Record the shape of every definition, if the check passes."`
}

type manifestReport struct {
	PatchWarnings []string `json:"patch_warnings,omitempty"`
	shapes        []record.Shape
}

func (r manifestReport) patchLines() (lines []string) {
	for _, warning := range r.PatchWarnings {
		lines = append(lines, "warning: "+warning)
	}
	return lines
}

// compare returns the faults in today's edits, and adds the warnings to report.
func (f manifestFlags) compare(inv *invoker.Invoker, definitions []nodes.Definition, strict bool, report *manifestReport) error {
	report.shapes = inv.Shapes()
	if f.Manifest == "" {
		return nil
	}
	released, err := readManifest(f.Manifest)
	if err != nil {
		return fmt.Errorf("read manifest: %w", err)
	}
	versions := versionsByName(report.shapes, definitions)
	faults := []error{inv.CheckMemories(released.Trees)}
	for _, was := range released.Trees {
		version, defined := versions[was.Tree]
		if defined && version < was.Version {
			faults = append(faults, fmt.Errorf("%s: the version is lowered from %d to %d, which sets aside every save", was.Tree, was.Version, version))
			continue
		}
		breaks, err := inv.Breaks(was)
		if err != nil {
			return fmt.Errorf("read manifest: %s: %w", f.Manifest, err)
		}
		if !defined && len(breaks) > 0 {
			faults = append(faults, fmt.Errorf("%s: it is no longer defined: list a RenameTree or a RetireTree for its saves", was.Tree))
			continue
		}
		for _, node := range slices.Sorted(maps.Keys(breaks)) {
			stuck := fmt.Errorf("%s: saves of version %d at %q would be set aside: %w", was.Tree, was.Version, node, breaks[node])
			switch {
			case version == was.Version:
				faults = append(faults, fmt.Errorf("%w; raise the version and add a migration", stuck))
			case strict:
				faults = append(faults, stuck)
			default:
				report.PatchWarnings = append(report.PatchWarnings, stuck.Error())
			}
		}
	}
	return errors.Join(faults...)
}

// versionsByName gives each tree's version under its name, and under those it has had.
func versionsByName(shapes []record.Shape, definitions []nodes.Definition) map[string]uint64 {
	versions := map[string]uint64{}
	for _, s := range shapes {
		versions[s.Tree] = s.Version
	}
	for known := 0; known < len(versions); {
		known = len(versions)
		for _, d := range definitions {
			renamed, _ := d.(nodes.Successor)
			if version, ok := versions[renamed.To]; ok {
				versions[renamed.From] = version
			}
		}
	}
	return versions
}

func readManifest(path string) (m manifest, err error) {
	text, err := readJSON(path)
	if err != nil {
		return m, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&m); {
	case m.Format > manifestFormat:
		return m, fmt.Errorf("%s has format %d, and this release reads up to %d", path, m.Format, manifestFormat)
	case m.Format < 1 || m.Trees == nil:
		return m, fmt.Errorf("%s is not a manifest: make one with --write-manifest", path)
	case err != nil:
		return m, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func (f manifestFlags) write(report manifestReport) error {
	if f.WriteManifest == "" {
		return nil
	}
	err := replaceFile(f.WriteManifest, 0o644, func(file io.Writer) error {
		encoder := json.NewEncoder(file)
		encoder.SetIndent("", "  ")
		return encoder.Encode(manifest{Format: manifestFormat, Trees: report.shapes})
	})
	if err != nil {
		return fmt.Errorf("write manifest %s: %w", f.WriteManifest, err)
	}
	return nil
}
