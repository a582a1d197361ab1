package npcai

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/throughline-engine/throughline/events"
)

// This file makes, saves and restores minds. Saves and loads run outside any step, where
// nothing else would stop a panic in a mind's code.

type savedMind struct {
	Brain   string          `json:"brain"`
	Style   string          `json:"style"`
	Version uint64          `json:"version"`
	State   json.RawMessage `json:"state"`
	// Quoted says that State is a string that holds the mind's JSON. That is the form of
	// a mind that no value can hold, such as one with a uint64 above the range of an int64.
	Quoted bool `json:"quoted,omitempty"`
}

// contain must be deferred. It turns a panic into an error.
func contain(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("panic: %v", p)
	}
}

func (b *Brain) newThinker() (t thinker, err error) {
	defer contain(&err)
	if t = (thinker{brain: b, mind: b.NewMind()}); t.mind == nil {
		return t, fmt.Errorf("brain %s made a nil mind", b.Name)
	}
	return t, nil
}

// checkMind reports what would keep the brain's NPCs from being saved.
func (b *Brain) checkMind() error {
	t, err := b.newThinker()
	if err == nil {
		err = events.CheckSaved(t.mind)
	}
	if err != nil {
		return fmt.Errorf("brain %s: %w", b.Name, err)
	}
	return nil
}

func (t *thinker) save() (saved savedMind, err error) {
	defer contain(&err)
	saved = savedMind{Brain: t.brain.Name, Style: t.brain.Style, Version: t.brain.Version}
	saved.State, err = json.Marshal(t.mind)
	return saved, err
}

// quoteIfRounded is given the value that m has become, and reports whether m had to change.
func (m *savedMind) quoteIfRounded(v events.Value) bool {
	if m.Quoted = v.Get("state").Validate() != nil; m.Quoted {
		m.State, _ = json.Marshal(string(m.State)) // a string always marshals
	}
	return m.Quoted
}

func (m *savedMind) unquote() error {
	if !m.Quoted {
		return nil
	}
	var text string
	err := json.Unmarshal(m.State, &text)
	m.State, m.Quoted = json.RawMessage(text), false
	return err
}

// load fills a blank mind. JSON adds to a map where it replaces anything else, so an
// entry that NewMind put there would come back after the mind had deleted it. The state
// is therefore first read into a zero mind, to learn which maps it replaces.
func (t *thinker) load(state json.RawMessage) (err error) {
	defer contain(&err)
	blank := reflect.ValueOf(t.mind)
	if _, own := t.mind.(json.Unmarshaler); !own && blank.Kind() == reflect.Pointer && holdsFilledMap(blank.Elem()) {
		zero := reflect.New(blank.Type().Elem())
		if json.Unmarshal(state, zero.Interface()) == nil {
			dropSavedMaps(blank.Elem(), zero.Elem())
		}
	}
	return events.Unmarshal(state, t.mind)
}

func holdsFilledMap(v reflect.Value) bool {
	if v.Kind() == reflect.Struct {
		for _, field := range v.Fields() {
			if holdsFilledMap(field) {
				return true
			}
		}
	}
	return v.Kind() == reflect.Map && v.CanSet() && v.Len() > 0
}

// dropSavedMaps unsets each map of blank that saved has too.
func dropSavedMaps(blank, saved reflect.Value) {
	switch {
	case blank.Kind() == reflect.Struct:
		for i := range blank.NumField() {
			dropSavedMaps(blank.Field(i), saved.Field(i))
		}
	case blank.Kind() == reflect.Map && blank.CanSet() && !saved.IsNil():
		blank.SetZero()
	}
}
