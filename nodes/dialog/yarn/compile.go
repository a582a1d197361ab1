package yarn

import (
	"cmp"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
)

// A compiler turns checked scripts into dialogs. The nodes that it makes refer only to its
// program, since the rest is dropped after Load.
type compiler struct {
	*program
	words *words
	errs  syntax.Errors
	// warnings become [Project.Warnings].
	warnings syntax.Errors
	// rolls and readsReplies say that some script does so.
	rolls, readsReplies bool
	// ids are those of the dialog being compiled.
	ids *ids
	// labels are those of its once-only parts.
	labels map[string]string
	// untagged holds the ids of its once-only lines that have no tag.
	untagged map[string]bool
}

func (c *compiler) project() (project Project) {
	c.variables(&project)
	c.calls()
	for _, title := range c.Titles {
		project.Definitions = append(project.Definitions, c.dialog(title, c.Nodes[title]))
	}
	project.Definitions = append(project.Definitions, c.renames()...)
	project.Warnings = c.warnings.Unwrap()
	return project
}

func sourceAt(pos syntax.Pos) nodes.Source { return nodes.SourceAt(pos.File, pos.Line, pos.Column) }

func (c *compiler) dialog(title string, members []*syntax.Node) dialog.Dialog {
	first := members[0]
	if _, taken := c.game.trees[title]; taken {
		c.errs.Add(first.Pos, "the game already has a definition named %q: give the node another title", title)
	}
	c.ids, c.labels, c.untagged = newIDs(members, c.Nodes), map[string]string{}, map[string]bool{}
	var steps []nodes.Node
	if slices.ContainsFunc(members, func(n *syntax.Node) bool { return len(n.When) > 0 }) {
		steps = append(steps, c.nodeGroup(title, members))
	} else {
		for _, n := range members { // More than one is a mistake, and each may have others in it.
			steps = c.body(n.Body)
		}
	}
	if len(steps) == 0 {
		steps = append(steps, dialog.Return("return"))
	}
	d := dialog.New(title, steps...).Restartable().At(sourceAt(first.Pos)).Noted(c.notes(members))
	if !slices.ContainsFunc(members, isTracked) {
		d = d.Uncounted()
	}
	return d
}

func isTracked(n *syntax.Node) bool { return n.Header("tracking") != "never" }

func (c *compiler) nodeGroup(title string, members []*syntax.Node) nodes.Node {
	var items []dialog.Item
	p, byName := c.program, map[string]*syntax.Node{}
	for _, n := range members {
		steps, names := c.body(n.Body), c.ids.anchors(memberPrefix, n.Body)
		if n.Name() != title {
			names = slices.Insert(names, 0, plain(n.FirstName()))
			if isTracked(n) {
				steps = []nodes.Node{sourceAt(n.Pos).Locate(dialog.Counted("node."+names[0], n.Name(), steps...))}
			}
		}
		names = prefixed(memberPrefix, names)
		c.labelBlock(names[0], n.Body)
		for _, name := range names {
			byName[name] = n
		}
		if len(steps) > 0 {
			steps = []nodes.Node{sourceAt(n.Pos).Locate(memberStart{names, nodes.Sequence(steps...)})}
		}
		items = append(items, item(names, n.When, steps).If(func(ctx nodes.Context) bool {
			for _, name := range memberVar.Get(ctx) {
				if entered := byName[name]; entered != nil {
					return entered == n
				}
			}
			return p.in(ctx).holds(n.When...)
		}))
		c.groups[title] = append(c.groups[title], member{n.When, dialog.OneOf("when", marked(dialog.Variant("when"), names, n.When))})
	}
	return sourceAt(members[0].Pos).Locate(explainGroup(members, dialog.OneOf("when", items...).ByFunc(c.strategyOf)))
}

// item makes a member of a group, which is known by any of its names. The caller adds its test.
func item(names []string, when []syntax.Condition, steps []nodes.Node) dialog.Item {
	complexity := 0
	for _, condition := range when {
		complexity += condition.Complexity()
	}
	return marked(dialog.Variant(names[0], steps...).ViewedAs(names[0]).Complexity(complexity), names, when)
}

func (p *program) test(when syntax.Condition) func(nodes.Context) bool {
	return func(ctx nodes.Context) bool { return p.in(ctx).holds(when) }
}

func marked(it dialog.Item, names []string, when []syntax.Condition) dialog.Item {
	if slices.ContainsFunc(when, func(c syntax.Condition) bool { return c.Once }) {
		return it.OnceAs(names[0], names[1:]...)
	}
	return it
}

func (c *compiler) body(statements []syntax.Statement) (steps []nodes.Node) {
	for _, s := range statements {
		for _, step := range c.statement(s) {
			steps = append(steps, c.explained(s, step))
		}
	}
	return steps
}

func (c *compiler) statement(s syntax.Statement) []nodes.Node {
	var step nodes.Node
	switch s := s.(type) {
	case *syntax.Line:
		step = c.conditionalLine(s)
	case *syntax.Options:
		step = c.options(s)
	case *syntax.LineGroup:
		step = c.lineGroup(s)
	case *syntax.If:
		step = c.ifStatement(s)
	case *syntax.Once:
		step = c.once(s)
	case *syntax.Set:
		step = c.set(s)
	case *syntax.Jump:
		step = c.jump(s)
	case *syntax.Return:
		step = dialog.Return(c.ids.next("return", ""))
	case *syntax.CallStatement:
		p := c.program
		step = nodes.Exec(c.ids.next("call."+s.Call.Name, textOf(s)), func(ctx nodes.Context) error {
			p.in(ctx).value(s.Call)
			return nil
		})
	case *syntax.Command:
		return c.command(s)
	}
	if step == nil {
		return nil
	}
	return []nodes.Node{step}
}

func (c *compiler) speaker() dialog.Speaker { return dialog.NewSpeaker("", c.words) }

// mayRoll reports whether expressions could roll dice, perhaps through a smart variable or a when: header.
func (c *compiler) mayRoll(list ...syntax.Expr) bool {
	return c.rolls && slices.ContainsFunc(list, func(e syntax.Expr) bool { return e != nil })
}

func (c *compiler) line(l *syntax.Line) dialog.Line {
	c.labelLine(l)
	line := c.speaker().Says(plain(l.ID)).Key(l.ID).Tags(tagsOf(l)...)
	if c.mayRoll(l.Args...) {
		line = line.RollsDice()
	}
	return line
}

func (c *compiler) conditionalLine(l *syntax.Line) nodes.Node {
	line := c.line(l)
	if l.Once {
		line = line.OnceAs(plain(l.ID))
	}
	if l.If == nil {
		return line
	}
	return nodes.If(c.test(l.Condition), c.explained(l, line))
}

func (c *compiler) options(s *syntax.Options) nodes.Node {
	p, id, rolls := c.program, c.ids.next("options", s.Items[0].Line.ID), false
	var choices []dialog.Option
	for _, it := range s.Items {
		l := it.Line
		c.labelLine(l)
		choice := dialog.Choice(plain(l.ID), c.body(it.Body)...).Key(l.ID).Tags(tagsOf(l)...)
		if l.Once {
			choice = choice.OnceAs(plain(l.ID)).StaysListed()
		}
		if l.If != nil {
			choice = choice.EnabledIf(func(ctx nodes.Context) bool { return p.inPrompt(ctx, "if "+l.ID).holds(l.Condition) })
		}
		choices, rolls = append(choices, choice), rolls || c.mayRoll(expressions(l)...)
	}
	offer := c.speaker().Offers(id, choices...)
	if rolls {
		offer = offer.RollsDice()
	}
	return offer
}

func (c *compiler) lineGroup(s *syntax.LineGroup) nodes.Node {
	id := c.ids.next("lines", s.Items[0].Line.ID)
	var items []dialog.Item
	for _, it := range s.Items {
		steps := slices.Insert(c.body(it.Body), 0, c.explained(it.Line, c.line(it.Line)))
		items = append(items, item([]string{plain(it.Line.ID)}, []syntax.Condition{it.Line.Condition}, steps).If(c.test(it.Line.Condition)))
	}
	return dialog.OneOf(id, items...).ByFunc(c.strategyOf)
}

func (c *compiler) ifStatement(s *syntax.If) nodes.Node {
	children := make([]int, len(s.Clauses))
	b := branch{clauses: s.Clauses, childOf: children}
	for i, clause := range s.Clauses {
		children[i] = -1
		if steps := c.body(clause.Body); len(steps) > 0 {
			children[i], b.children = len(b.children), append(b.children, sourceAt(clause.Pos).Locate(nodes.Sequence(steps...)))
		}
	}
	if len(b.children) == 0 {
		return nil
	}
	p := c.program
	b.hasElse = len(b.children) == len(s.Clauses) && s.Clauses[len(s.Clauses)-1].If == nil
	b.pick = func(ctx nodes.Context) int {
		for i, clause := range s.Clauses {
			if p.in(ctx).holds(syntax.Condition{If: clause.If}) {
				return children[i]
			}
		}
		return -1
	}
	return b
}

func (c *compiler) once(s *syntax.Once) nodes.Node {
	names := prefixed(blockPrefix, c.ids.anchors(blockPrefix, s.Body))
	c.labelBlock(names[0], s.Body)
	id := c.ids.next("once", names[0])
	first := item(names, []syntax.Condition{s.Condition}, c.body(s.Body)).If(c.test(s.Condition))
	return dialog.OneOf(id, first, dialog.Variant("else", c.body(s.Else)...)).By(dialog.First)
}

func (c *compiler) set(s *syntax.Set) nodes.Node {
	p, v := c.program, c.stored[s.Variable.Name]
	if v.spec.Place == nodes.WorldState { // the next line would still read the old value
		c.errs.Add(s.Pos, "$%s is a world variable, which a script can only read: bind a command that sets it", v.spec.Name)
	}
	return nodes.Exec(c.ids.next("set."+s.Variable.Name, textOf(s)), func(ctx nodes.Context) error {
		return at(s.Pos, v.set(ctx, p.in(ctx).value(s.Value)))
	})
}

// at gives a fault in a running script its place.
func at(pos syntax.Pos, err error) error { return sourceAt(pos).Wrap(err) }

func (c *compiler) jump(s *syntax.Jump) nodes.Node {
	word, fixed, computed := "jump", dialog.Jump, dialog.JumpFunc
	if s.Detour {
		word, fixed, computed = "detour", dialog.Detour, dialog.DetourFunc
	}
	title, isFixed := literal(s.Target)
	p, id := c.program, c.ids.next(word+"."+cmp.Or(c.ids.firstTitle(title), "computed"), c.ids.textOf(s))
	if isFixed {
		return fixed(id, title)
	}
	return computed(id, func(ctx nodes.Context) string { return p.in(ctx).value(s.Target).Str })
}
