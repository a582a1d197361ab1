package syntax

import (
	"fmt"

	"github.com/cespare/xxhash/v2"
)

// AssignIDs gives each line without a #line: tag an ID that no other line in the files has.
// The ID comes from the node's name and the line's text, so it outlasts edits to other lines, and a move to another file.
// Saves and translations hold these IDs: the way they are made must never change.
func AssignIDs(files []*File) {
	taken := map[string]bool{}
	for _, f := range files {
		for _, n := range f.Nodes {
			for line := range n.Lines() {
				if line.Tagged {
					taken[line.ID] = true
				}
			}
		}
	}
	repeats := map[uint64]int{}
	for _, f := range files {
		for _, n := range f.Nodes {
			name := xxhash.Sum64String(n.FirstName())
			for line := range n.Lines() {
				if line.Tagged {
					continue
				}
				text := xxhash.Sum64(fmt.Appendf(nil, "%x\n%s\n%s", name, line.Shadow, line.Text))
				for line.ID = ""; line.ID == "" || taken[line.ID]; repeats[text]++ {
					line.ID = fmt.Sprintf("line:%010x", xxhash.Sum64(fmt.Appendf(nil, "%x\n%d", text, repeats[text]))>>24)
				}
				taken[line.ID] = true
			}
		}
	}
}
