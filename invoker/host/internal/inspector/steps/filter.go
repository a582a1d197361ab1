package steps

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/throughline-engine/throughline/invoker/host/admin"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
)

// A Filter chooses owners in a tree. Its fields are as the user gave them.
type Filter struct{ Tree, Node, Status, Waited string }

// ReadFilter takes a filter from the parameters of an address or the fields of a form.
func ReadFilter(field func(name string) string) Filter {
	return Filter{Tree: field("tree"), Node: field("node"), Status: field("status"), Waited: field("waited")}
}

// Values reverses [ReadFilter].
func (f Filter) Values() url.Values {
	values := url.Values{}
	for name, value := range map[string]string{"tree": f.Tree, "node": f.Node, "status": f.Status, "waited": f.Waited} {
		if value != "" {
			values.Set(name, value)
		}
	}
	return values
}

// Link returns the address of the owners who pass the filter.
func (f Filter) Link() string { return "/owners?" + f.Values().Encode() }

// Link returns the address of the owners who wait at a node, or anywhere in the tree if the id is empty.
func Link(tree, node string) string { return Filter{Tree: tree, Node: node}.Link() }

// Finished reports whether the filter is for owners whose runs are over.
func (f Filter) Finished() bool {
	return f.Status == string(admin.OwnerCompleted) || f.Status == string(admin.OwnerFailed)
}

// Request returns the filter as the index takes it, which checks all but the time.
func (f Filter) Request() (admin.OwnerFilter, error) {
	waited, err := web.ParseLength(cmp.Or(strings.TrimSpace(f.Waited), "0"))
	if err != nil {
		return admin.OwnerFilter{}, err
	}
	return admin.OwnerFilter{Tree: f.Tree, Node: f.Node, Status: admin.OwnerStatus(f.Status), WaitedSeconds: waited.Seconds()}, nil
}

// String describes the owners, as in "owners at deliver in harvest, for 2d or more".
func (f Filter) String() string {
	if f.Finished() {
		return fmt.Sprintf("owners who have %s %s", f.Status, f.Tree)
	}
	text := "owners"
	if f.Status != "" {
		text += " " + strings.ReplaceAll(f.Status, "_", " ")
	}
	if f.Node != "" {
		text += " at " + f.Node
	}
	if text += " in " + f.Tree; f.Waited != "" {
		text += ", for " + f.Waited + " or more"
	}
	return text
}
