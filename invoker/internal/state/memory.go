package state

import (
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// Memory is what an owner keeps outside its runs: its variables, and each tree's latest finished
// run. Even a read may change it, by decoding a page.
type Memory struct {
	vars Vars
	// finished is sorted by the tree's name.
	finished []record.Finished
	// pages takes the place of both once the owner is split.
	pages *pageList
}

// Var returns nil for a variable that is not set.
func (m *Memory) Var(name string) events.Value {
	if m.pages != nil {
		return m.pages.get(name).Value
	}
	return m.vars.Get(name)
}

func (m *Memory) SetVar(name string, v events.Value) {
	if m.pages == nil {
		m.vars.Set(name, v)
	} else if item := m.pages.get(name); !item.Value.Equal(v) {
		item.Name, item.Value = name, v
		m.pages.set(item)
	}
}

// LastRun returns the zero Finished for a tree that never ended.
func (m *Memory) LastRun(tree string) record.Finished {
	if m.pages != nil {
		if item := m.pages.get(record.ResultName(tree)); item.Run != 0 || item.Result != "" {
			return record.Finished{Tree: tree, Run: item.Run, Result: item.Result}
		}
	} else if i, found := m.findFinished(tree); found {
		return m.finished[i]
	}
	return record.Finished{}
}

func (m *Memory) setResult(f record.Finished) {
	if m.pages != nil {
		name := record.ResultName(f.Tree)
		m.pages.set(record.PageItem{Name: name, Value: m.pages.get(name).Value, Run: f.Run, Result: f.Result})
		return
	}
	i, found := m.findFinished(f.Tree)
	end := i
	if found {
		end++
	}
	if f.Run == 0 && f.Result == "" {
		m.finished = slices.Delete(m.finished, i, end)
	} else {
		m.finished = slices.Replace(m.finished, i, end, f)
	}
}

func (m *Memory) findFinished(tree string) (int, bool) {
	return slices.BinarySearchFunc(m.finished, tree, func(f record.Finished, tree string) int {
		return strings.Compare(f.Tree, tree)
	})
}

// All returns every variable and every result, in order. The caller must not change them, nor use
// them once the Memory has changed. It reads every page, so it is not for a step.
func (m *Memory) All() (Vars, []record.Finished) {
	if m.pages == nil {
		return m.vars, m.finished
	}
	var all record.Owner
	for i := range m.pages.list {
		m.pages.list[i].peek().AppendTo(&all)
	}
	slices.SortFunc(all.Finished, func(a, b record.Finished) int { return strings.Compare(a.Tree, b.Tree) })
	return all.Vars, all.Finished
}

// CopyVars returns a copy of every variable.
func (m *Memory) CopyVars() Vars {
	vars, _ := m.All()
	if m.pages == nil {
		return slices.Clone(vars)
	}
	return vars
}

// ReplaceVars makes vars the variables, and takes ownership of it. Only the pages that differ change.
func (m *Memory) ReplaceVars(vars Vars) {
	if m.pages == nil {
		m.vars = vars
		return
	}
	old, _ := m.All()
	for _, v := range old {
		if vars.Get(v.Name).IsNil() {
			m.SetVar(v.Name, events.Value{})
		}
	}
	for _, v := range vars {
		if !old.Get(v.Name).Equal(v.Value) {
			m.SetVar(v.Name, v.Value)
		}
	}
}

// paginate moves everything to one page, which is divided when it is written.
func (m *Memory) paginate() {
	items := make(record.Page, 0, len(m.vars)+len(m.finished))
	for _, v := range m.vars {
		items = append(items, record.PageItem{Name: v.Name, Value: v.Value})
	}
	for _, f := range m.finished {
		name := record.ResultName(f.Tree)
		if i, found := m.vars.find(name); found {
			items[i].Run, items[i].Result = f.Run, f.Result
		} else {
			items = append(items, record.PageItem{Name: name, Run: f.Run, Result: f.Result})
		}
	}
	slices.SortFunc(items, func(a, b record.PageItem) int { return strings.Compare(a.Name, b.Name) })
	*m = Memory{pages: &pageList{list: []page{{items: items, dirty: true}}, dirty: true}}
}
