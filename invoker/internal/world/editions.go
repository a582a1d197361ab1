package world

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/throughline-engine/throughline/persist/record"
)

// What the world notes of a tree. A key is record.EditionPrefix, one of these, the tree,
// a zero byte and a version. The version is in the key so that, when the partitions of a
// world are joined, none writes over a higher one.
const (
	// definedNote says that a tree with memories has been defined here, run or not.
	definedNote = "d"
	// renamedNote gives a version that renamed one of its memories.
	renamedNote = "r"
	// untrackedNote gives a version that ran before owners kept their versions.
	untrackedNote = "u"
)

// notes holds the highest version of each kind of note, by today's name of the tree.
type notes map[[2]string]uint64

func (c *catalog) readNotes(keys *keyspace) (notes, error) {
	all := notes{}
	return all, keys.each(record.EditionPrefix, func(key string, _ []byte) error {
		subject, digits, _ := strings.Cut(key[len(record.EditionPrefix):], "\x00")
		version, err := strconv.ParseUint(digits, 10, 64)
		if err != nil || subject == "" {
			return fmt.Errorf("the key %q is malformed", key)
		}
		at := [2]string{subject[:1], c.successor(subject[1:])}
		all[at] = max(all[at], version)
		return nil
	})
}

func (n notes) raise(keys *keyspace, kind, tree string, version uint64) {
	if at := [2]string{kind, tree}; tree != "" && version > n[at] {
		n[at] = version
		keys.set(record.EditionPrefix+kind+tree+"\x00"+strconv.FormatUint(version, 10), nil)
	}
}

// noteDefined waits until some tree has run, so that a world that is only opened stays empty.
func (c *catalog) noteDefined(keys *keyspace, noted notes) {
	for _, t := range c.trees {
		if t.remembers() {
			noted.raise(keys, definedNote, t.Name, 1)
		}
	}
}

// checkEditions compares today's definitions with every edition that has run in a world.
// It fills in what h needs to know of them.
func (c *catalog) checkEditions(keys *keyspace, h *history) error {
	noted, err := c.readNotes(keys)
	if err != nil {
		return err
	}
	var earlier []record.Shape
	defined := map[string]bool{}
	err = keys.each(record.ShapePrefix, func(_ string, value []byte) error {
		was, err := record.DecodeShape(value)
		earlier, defined[c.successor(was.Tree)] = append(earlier, was), true
		return err
	})
	if err != nil {
		return err
	}
	for _, t := range c.trees {
		defined[t.Name] = defined[t.Name] || noted[[2]string{definedNote, t.Name}] > 0
		if floor := noted[[2]string{renamedNote, t.Name}]; t.Version < floor {
			err = errors.Join(err, fmt.Errorf("%s: version %d renamed what owners remember in this world, so version %d could pay them again: "+
				"define it at version %d or above, with a migration that renames it back", t.Name, floor, t.Version, floor+1))
		}
	}
	if err != nil {
		return err
	}
	renamedBy, err := c.checkMemories(earlier, defined)
	if err != nil {
		return err
	}

	for _, was := range earlier {
		if was.Memories {
			continue
		}
		name := c.successor(was.Tree)
		noted.raise(keys, untrackedNote, name, was.Version)
		// An unedited tree tells what its earlier shape left out.
		if t := c.byName[name]; t != nil && t.shape.Fingerprint == was.Fingerprint {
			was.Nodes, was.Memories = t.shape.Nodes, true
			keys.set(record.ShapeKey(was.Tree, was.Fingerprint), record.EncodeShape(&was))
		}
	}
	if h.unplayed = len(earlier) == 0; !h.unplayed {
		c.noteDefined(keys, noted)
	}
	h.untracked = map[string]uint64{}
	for _, t := range c.trees {
		noted.raise(keys, renamedNote, t.Name, renamedBy[t.Name])
		if version := noted[[2]string{untrackedNote, t.Name}]; version > 0 {
			h.untracked[t.Name] = version
		}
	}
	return nil
}
