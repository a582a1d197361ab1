package yarn

import (
	"fmt"
	"slices"

	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/check"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/eval"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/syntax"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
	"github.com/throughline-engine/throughline/nodes/quest"
)

// The owner's variables that built-in commands set. They are not on a blackboard, which a jump would end.
const (
	requestOKVar = "$yarn.request_ok"
	replyVar     = "$yarn.reply"
	strategyVar  = "$yarn.strategy"
)

// A builtInFunction reaches the rest of the product.
type builtInFunction struct {
	value.Signature
	call func(s *scope, args []value.Value) (value.Value, error)
	// namesQuest says that its argument is the name of a quest, and readsReply that it needs a reply's data.
	namesQuest, readsReply bool
}

var builtInFunctions = map[string]builtInFunction{
	"quest_status":  aboutQuest(func(c nodes.Context, name string) string { return string(quest.StatusOf(c, name)) }),
	"quest_outcome": aboutQuest(quest.OutcomeOf),
	"request_ok": {Signature: value.Signature{Result: value.Bool}, call: func(s *scope, _ []value.Value) (value.Value, error) {
		return value.OfBool(s.c.Load(nodes.OwnerState, requestOKVar).Bool()), nil
	}},
	"reply_number": replyField(value.Number),
	"reply_string": replyField(value.String),
	"reply_bool":   replyField(value.Bool),
}

func ofName(result value.Kind) value.Signature {
	return value.Signature{Params: []value.Kind{value.String}, Result: result}
}

func aboutQuest(read func(nodes.Context, string) string) builtInFunction {
	return builtInFunction{Signature: ofName(value.String), namesQuest: true, call: func(s *scope, args []value.Value) (value.Value, error) {
		if name := args[0].Str; !s.game.retired[name] && s.game.trees[name] != questKind {
			return value.Value{}, s.game.unknownQuest(name)
		}
		return value.OfString(read(s.c, args[0].Str)), nil
	}}
}

func (g *game) unknownQuest(name string) error {
	return fmt.Errorf("there is no quest %.64q%s", name, check.Suggest(name, g.named(questKind)))
}

// replyField reads a field that the reply lacks as 0, "" or false.
func replyField(kind value.Kind) builtInFunction {
	return builtInFunction{Signature: ofName(kind), readsReply: true, call: func(s *scope, args []value.Value) (value.Value, error) {
		field := s.c.Load(nodes.OwnerState, replyVar).Get(args[0].Str)
		if field.IsNil() {
			return value.Value{Kind: kind}, nil
		}
		v := fromSaved(field)
		if v.Kind != kind {
			return v, fmt.Errorf("the game gave %.40s for %.40q, which is not a %s", field, args[0].Str, kind)
		}
		return v, nil
	}}
}

// calls checks the calls of built-in functions in all the scripts, and notes what they need.
func (c *compiler) calls() {
	for _, title := range c.Titles {
		for _, n := range c.Nodes[title] {
			for _, when := range n.When {
				c.callsIn(when.If)
			}
			for s := range syntax.Statements(n.Body) {
				for _, e := range expressions(s) {
					c.callsIn(e)
				}
			}
		}
	}
}

func (c *compiler) callsIn(root syntax.Expr) {
	for e := range syntax.Operands(root) {
		switch e := e.(type) {
		case *syntax.Call:
			f := builtInFunctions[e.Name]
			c.readsReplies = c.readsReplies || f.readsReply
			c.rolls = c.rolls || eval.Rolls(e.Name)
			if !f.namesQuest || len(e.Args) == 0 {
				continue
			}
			if name, ok := literal(e.Args[0]); ok && !c.game.retired[name] {
				c.needQuest(e.Args[0].Position(), name)
			}
		case *syntax.Binary:
			if e.Op == syntax.Equal || e.Op == syntax.NotEqual {
				c.compareStatus(e.X, e.Y)
				c.compareStatus(e.Y, e.X)
			}
		}
	}
}

func (c *compiler) needQuest(pos syntax.Pos, name string) {
	if c.game.trees[name] != questKind {
		c.errs.Add(pos, "%v", c.game.unknownQuest(name))
	}
}

// compareStatus refuses a comparison of a quest's status with a word that is none.
func (c *compiler) compareStatus(x, y syntax.Expr) {
	call, _ := x.(*syntax.Call)
	word, ok := literal(y)
	if ok && call != nil && call.Name == "quest_status" && !slices.Contains([]quest.Status{"", quest.Active, quest.Completed, quest.Failed}, quest.Status(word)) {
		c.errs.Add(y.Position(), `a quest's status is never %.40q: it is "active", "completed", "failed", or "" before the quest is taken`, word)
	}
}

// literal returns the text of an expression that is only a string.
func literal(e syntax.Expr) (text string, ok bool) {
	if l, is := e.(*syntax.Literal); is && l.Value.Kind == value.String {
		return l.Value.Str, true
	}
	return "", false
}

// expressions lists those of a statement itself, and not of the statements inside it. Any may be nil.
func expressions(s syntax.Statement) (all []syntax.Expr) {
	switch s := s.(type) {
	case *syntax.Line:
		return append(slices.Clip(s.Args), s.If)
	case *syntax.Command:
		return s.Args
	case *syntax.If:
		for _, clause := range s.Clauses {
			all = append(all, clause.If)
		}
	case *syntax.Once:
		all = append(all, s.If)
	case *syntax.Set:
		all = append(all, s.Value)
	case *syntax.Declare:
		all = append(all, s.Value)
	case *syntax.Jump:
		all = append(all, s.Target)
	case *syntax.CallStatement:
		all = append(all, s.Call)
	}
	return all
}

// strategies has the names that <<set_saliency>> takes.
var strategies = map[string]dialog.Strategy{
	"first":                    dialog.First,
	"random":                   dialog.AtRandom,
	"best":                     dialog.Best,
	"best_least_recent":        dialog.BestLeastRecentlyViewed,
	"random_best_least_recent": dialog.RandomBestLeastRecentlyViewed,
}

func (p *program) strategyOf(c nodes.Context) dialog.Strategy {
	if chosen, set := strategies[c.Load(nodes.OwnerState, strategyVar).Text()]; set {
		return chosen
	}
	return p.strategy
}
