package players

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/host/internal/names"
)

type searchView struct {
	Text string
	// Exact is the owner that the text names in full, and Saved says that the store has it.
	Exact events.Owner
	Saved bool
	// Starting and Elsewhere are nil on a later page of the other.
	Starting, Elsewhere *matches
	// Trees are those that have owners to list.
	Trees []invoker.Outline
}

type matches struct {
	Owners []match
	Sequel sequel
}

// A match is an owner, with its name cut around the text that was found.
type match struct {
	Owner                events.Owner
	Before, Found, After string
}

// maxText is the length of the longest name.
const maxText = 2*events.MaxTokenBytes + len(".")

// The parameters that hold the cursors of the two lists.
const startingFrom, elsewhereFrom = "from", "scan"

func (s section) search(r *web.Request) (_ any, err error) {
	v := searchView{Text: r.Query("q")}
	for _, o := range s.world.Outlines() {
		if !o.ForActors {
			v.Trees = append(v.Trees, o)
		}
	}
	switch {
	case v.Text == "":
		return v, nil
	case len(v.Text) > maxText:
		return nil, web.BadRequest(fmt.Errorf("no owner's name has over %d bytes", maxText))
	case !utf8.ValidString(v.Text) || strings.ContainsFunc(v.Text, unicode.IsControl):
		return nil, web.BadRequest(errors.New("an owner's name is UTF-8, with no control character"))
	}
	query := r.URL.Query()
	if !query.Has(elsewhereFrom) {
		if v.Starting, err = s.find(r, names.Query{Text: v.Text}, startingFrom); err != nil {
			return nil, err
		}
	}
	if !query.Has(startingFrom) {
		if v.Elsewhere, err = s.find(r, names.Query{Text: v.Text, Elsewhere: true}, elsewhereFrom); err != nil {
			return nil, err
		}
	}
	if owner := events.Owner(v.Text); v.Starting != nil && v.Elsewhere != nil && owner.Validate() == nil {
		v.Exact, v.Saved = owner, len(v.Starting.Owners) > 0 && v.Starting.Owners[0].Owner == owner
	}
	return v, nil
}

// find reads one page of a list, from the cursor in a parameter of the address.
func (s section) find(r *web.Request, q names.Query, cursor string) (*matches, error) {
	q.From, q.Limit = []byte(r.URL.Query().Get(cursor)), pageOwners
	page, err := s.world.Names.Search(r.Context(), q)
	if err != nil {
		return nil, fmt.Errorf("search for owners: %w", err)
	}
	m := &matches{Sequel: sequel{List: cursor + "-list", Wanted: pageOwners - len(page.Owners)}}
	if len(q.From) > 0 {
		m.Sequel.First = "/players?" + url.Values{"q": {q.Text}}.Encode()
	}
	if len(page.Next) > 0 {
		m.Sequel.Next = r.Link(cursor, string(page.Next))
	}
	for _, o := range page.Owners {
		m.Owners = append(m.Owners, mark(o, q.Text))
	}
	return m, nil
}

// mark finds the text in the id, or in the whole name if it has a dot.
func mark(owner events.Owner, text string) match {
	name, start := string(owner), 0
	if !strings.Contains(text, ".") {
		start = len(owner.Kind()) + len(".")
	}
	for i := range name {
		if end := i + len(text); i >= start && end <= len(name) && strings.EqualFold(name[i:end], text) {
			return match{owner, name[:i], name[i:end], name[end:]}
		}
	}
	return match{Owner: owner, Before: name} // A few letters have another length as capitals.
}
