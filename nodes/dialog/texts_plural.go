package dialog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nicksnyder/go-i18n/v2/i18n"
	"golang.org/x/text/language"

	"github.com/throughline-engine/throughline/events"
)

// A form is one of the plural categories of CLDR.
type form int

const (
	zero form = iota
	one
	two
	few
	many
	other
)

var formNames = [...]string{"zero", "one", "two", "few", "many", "other"}

func (f form) String() string { return formNames[f] }

// rowID is the id under which a sheet has one form of a text.
func (f form) rowID(key string) string { return key + "[" + f.String() + "]" }

// parseRowID is the reverse of rowID. An id that names no form is that of the form other.
func parseRowID(id string) (key string, f form) {
	for f := range other + 1 {
		if key, found := strings.CutSuffix(id, f.rowID("")); found {
			return key, f
		}
	}
	return id, other
}

// pluralRules choose a language's forms. go-i18n keeps its rules to itself, so they are
// asked through a message whose every form is its own name.
type pluralRules struct {
	localizer *i18n.Localizer
	// needed says, for each form, whether one of the counts has it.
	needed [other + 1]bool
}

// newPluralRules reports whether CLDR has rules for the language. If not, it has only the form other.
func newPluralRules(tag language.Tag) (rules pluralRules, known bool) {
	bundle := i18n.NewBundle(tag)
	names := &i18n.Message{ID: "form", Zero: "zero", One: "one", Two: "two", Few: "few", Many: "many", Other: "other"}
	if known = bundle.AddMessages(tag, names) == nil; known {
		rules.localizer = i18n.NewLocalizer(bundle)
	}
	for _, n := range counts {
		rules.needed[rules.formOf(events.Int(n))] = true
	}
	return rules, known
}

// formOf returns other for anything but a number.
func (r pluralRules) formOf(n events.Value) form {
	var count any
	switch {
	case r.localizer == nil:
		return other
	case n.Kind() == events.KindInt:
		count = n.Int()
	case n.Kind() == events.KindFloat:
		count = strconv.FormatFloat(n.Float(), 'f', -1, 64)
	}
	name, err := r.localizer.Localize(&i18n.LocalizeConfig{MessageID: "form", PluralCount: count})
	if err != nil {
		return other
	}
	return form(slices.Index(formNames[:], name))
}

// counts fall in every plural form that a language commonly has for whole numbers.
var counts = []int64{0, 1, 2, 3, 5, 6, 7, 11, 20, 21, 100}

// neededForms takes a catalog's rules if there is one, since new ones are slow to make.
func (l library) neededForms(tag language.Tag) [other + 1]bool {
	for _, folder := range l.folders {
		for _, c := range folder.catalogs {
			if c.tag == tag {
				return c.plural.needed
			}
		}
	}
	rules, _ := newPluralRules(tag)
	return rules.needed
}
