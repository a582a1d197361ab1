package syntax

import (
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/throughline-engine/throughline/nodes/dialog/yarn/internal/value"
)

// chain is the grammar of an expression. It is flat, because a rule for each level of precedence would cost participle
// several times as much for every operand.
type chain struct {
	First operand `parser:"@@"`
	Links []link  `parser:"@@*"`
}

type link struct {
	Op      lexer.Token `parser:"@Operator"`
	Operand operand     `parser:"@@"`
}

type operand struct {
	Pos      lexer.Position
	Atom     lexer.Token `parser:"  @(Variable | Number | String | 'true' | 'false')"`
	Named    *named      `parser:"| @@"`
	Case     string      `parser:"| '.' @Name"`
	Inner    *chain      `parser:"| '(' @@ ')'"`
	Prefix   string      `parser:"| @('-' | 'not')"`
	Prefixed *operand    `parser:"  @@"`
}

type named struct {
	Name string  `parser:"@Name"`
	Case string  `parser:"( '.' @Name"`
	Args []chain `parser:"| '(' (@@ (',' @@)*)? ')' )"`
}

// grammar is the parser of expressions, with its lexer and that lexer's types of token.
type grammar struct {
	parser *participle.Parser[chain]
	lexer  *lexer.StatefulDefinition

	variable, number, text, name, operator, other lexer.TokenType
}

// The grammar is built on first use, so that a program with no Yarn does not pay for it.
var expressions = sync.OnceValue(func() *grammar {
	const name = `[\pL\pN\pM_\x{200c}\x{200d}\x{10000}-\x{10ffff}]+`
	def := lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: `[\s\pZ]+`},
		{Name: "Variable", Pattern: `\$` + name},
		{Name: "Number", Pattern: `\d+(?:\.\d+)?`},
		{Name: "Name", Pattern: name},
		{Name: "String", Pattern: `"(?:[^"\\]|\\.)*"`},
		{Name: "Other", Pattern: `>>|//|[<>=!]=|&&|\|\||.`},
		{Name: "Operator", Pattern: `.`}, // never matches: tokens gives this type to words and signs alike
	})
	types := def.Symbols()
	return &grammar{
		participle.MustBuild[chain](participle.Lexer(def), participle.UseLookahead(0)), def,
		types["Variable"], types["Number"], types["String"], types["Name"], types["Operator"], types["Other"],
	}
})

// parse skips the parser for a lone variable or literal, which is what most expressions are.
func (g *grammar) parse(list *lexer.PeekingLexer, count int) (*chain, error) {
	if token := list.Peek(); count == 1 && g.isAtom(*token) {
		return &chain{First: operand{Pos: token.Pos, Atom: *token}}, nil
	}
	return g.parser.ParseFromLexer(list)
}

func (g *grammar) isAtom(t lexer.Token) bool {
	return t.Type == g.variable || t.Type == g.number || t.Type == g.text || t.Value == "true" || t.Value == "false"
}

var spellings = map[string]Op{
	"!": Not, "&&": And, "||": Or, "^": Xor,
	"is": Equal, "eq": Equal, "neq": NotEqual, "lt": Less, "lte": LessEqual, "gt": Greater, "gte": GreaterEqual,
}

// tokens gives the parser the tokens of one expression, and ends where the text around that expression goes on.
type tokens struct {
	*grammar
	source lexer.Lexer
	// last is the latest token as written.
	last  lexer.Token
	count int
}

var errTooLong = errors.New("too many tokens")

func (t *tokens) Next() (lexer.Token, error) {
	token, err := t.source.Next()
	t.last = token
	switch token.Value {
	case "", "}", ">>", "//", "as":
		return lexer.EOFToken(token.Pos), err
	}
	if t.count++; t.count > MaxTokens {
		return token, errTooLong
	}
	if op, ok := spellings[token.Value]; ok {
		token.Value = string(op)
	}
	if precedence[Op(token.Value)] > 0 {
		token.Type = t.operator
	} else if token.Value == string(Not) {
		token.Type = t.other
	}
	return token, err
}

// expression reads an expression. After a mistake it returns a Literal with no value, which the type checker passes over.
func (c *cursor) expression() Expr {
	c.skipSpace()
	b := builder{expressions(), c, c.at}
	invalid := &Literal{Pos: c.pos()}
	source, _ := b.lexer.LexString("", c.rest()) // It only sets the lexer up.
	t := &tokens{grammar: b.grammar, source: source}
	list, err := lexer.Upgrade(t)
	if err != nil { // Some rule matches every character, so this is errTooLong.
		c.fail("the expression has more than %d parts", MaxTokens)
		return invalid
	}
	parsed, err := b.parse(list, t.count)
	if err != nil {
		b.explain(list)
		return invalid
	}
	e := b.chain(parsed)
	if c.err != nil {
		return invalid
	}
	c.at = b.start + t.last.Pos.Offset
	return e
}

// builder turns what the grammar parsed into an Expr.
type builder struct {
	*grammar
	c *cursor
	// start is where the expression starts in the line.
	start int
}

// explain reports the token at which the parser stopped. With no lookahead, that is the first which cannot be right.
func (b builder) explain(list *lexer.PeekingLexer) {
	var before lexer.Token
	if read := list.Range(0, list.RawCursor()); len(read) > 0 {
		before = read[len(read)-1]
	}
	c, token := b.c, list.Peek()
	c.at = b.start + token.Pos.Offset
	complete := before.Value == ")" || before.Type == b.name || b.isAtom(before)
	bare := before.Type == b.name && !b.isAtom(before) && !strings.HasSuffix(c.text[:b.start+before.Pos.Offset], ".")
	switch {
	case bare:
		c.failAt(b.pos(before.Pos), `%.40q is not a value: a variable starts with $, and a string is in "double quotes"`, before.Value)
	case token.Value == `"`:
		c.fail(`the string has no closing "`)
	case strings.ContainsAny(token.Value, "'‘’“”„") && token.Type == b.other:
		c.fail(`a string is in plain "double quotes", not %s`, token.Value)
	case token.Value == "=":
		c.fail("compare with ==, not =")
	case before.Value == ".":
		c.expected("the name of a case")
	case !complete:
		c.expected("an expression")
	case token.EOF():
		c.expected(")")
	default:
		c.expected("an operator")
	}
}

func (b builder) pos(p lexer.Position) Pos { return b.c.posAt(b.start + p.Offset) }

func (b builder) chain(c *chain) Expr {
	e, _ := b.climb(b.operand(&c.First), c.Links, 1)
	return e
}

// climb joins to left the links whose precedence is at least least, and returns those that remain.
func (b builder) climb(left Expr, links []link, least int) (Expr, []link) {
	for len(links) > 0 && precedence[Op(links[0].Op.Value)] >= least {
		e := &Binary{Pos: b.pos(links[0].Op.Pos), Op: Op(links[0].Op.Value), X: left}
		e.Y, links = b.climb(b.operand(&links[0].Operand), links[1:], precedence[e.Op]+1)
		left = e
	}
	return left, links
}

var unquoted = strings.NewReplacer(`\\`, `\`, `\"`, `"`)

func (b builder) operand(o *operand) Expr {
	pos, text := b.pos(o.Pos), o.Atom.Value
	switch {
	case o.Inner != nil:
		return b.chain(o.Inner)
	case o.Prefixed != nil:
		return &Unary{pos, Op(o.Prefix), b.operand(o.Prefixed)}
	case o.Case != "":
		return &Member{Pos: pos, Case: o.Case}
	case o.Named != nil && o.Named.Case != "":
		return &Member{Pos: pos, Enum: o.Named.Name, Case: o.Named.Case}
	case o.Named != nil:
		call := &Call{Pos: pos, Name: o.Named.Name}
		for i := range o.Named.Args {
			call.Args = append(call.Args, b.chain(&o.Named.Args[i]))
		}
		return call
	case o.Atom.Type == b.variable:
		return &Variable{Pos: pos, Name: text[1:]}
	case o.Atom.Type == b.text:
		return &Literal{pos, value.OfString(unquoted.Replace(text[1 : len(text)-1]))}
	case o.Atom.Type == b.number:
		n, err := strconv.ParseFloat(text, 64)
		if err != nil {
			b.c.failAt(pos, "the number is too large")
		}
		return &Literal{pos, value.OfNumber(n)}
	}
	return &Literal{pos, value.OfBool(text == "true")}
}
