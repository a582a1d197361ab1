package rolefile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	exprfile "github.com/expr-lang/expr/file"

	"github.com/throughline-engine/throughline/npcai/instruction/internal/sandbox"
)

// functions are all that an expression may call.
func functions(random *rand.Rand) map[string]any {
	return map[string]any{
		"isEmpty":            func(s string) bool { return s == "" },
		"isEmptyStringArray": func(items []any) bool { return len(items) == 0 },
		"makeRange": func(from float64, to ...float64) ([]any, error) {
			if len(to) > 1 {
				return nil, errors.New("makeRange takes one number or two")
			}
			return []any{from, append(to, from)[0]}, nil
		},
		"min":           func(a float64, more ...float64) float64 { return slices.Min(append(more, a)) },
		"max":           func(a float64, more ...float64) float64 { return slices.Max(append(more, a)) },
		"random":        random.Float64,
		"randomInRange": func(from, to float64) float64 { return from + float64(random.Float64()*(to-from)) },
	}
}

// An evaluator computes the expressions in the values of one role.
type evaluator struct {
	*budget
	functions map[string]any
}

// want resolves an attribute that must be of one kind. An absent one is nil.
func (e *evaluator) want(k kind, name string, v *value, in *scope) *value {
	return e.check(k, name, e.resolve(v, in), in)
}

func (e *evaluator) check(k kind, name string, v *value, in *scope) *value {
	if v != nil && v.kind != k {
		e.fail(v.place, in, "%s: want %s, not %s", name, k, v)
		return nil
	}
	return v
}

func (e *evaluator) texts(name string, v *value, in *scope) (texts []string) {
	if v = e.want(list, name, v, in); v != nil {
		for _, item := range v.items {
			if item = e.want(text, name, item, in); item != nil {
				texts = append(texts, item.text)
			}
		}
	}
	return texts
}

func (e *evaluator) enabled(v *value, in *scope) bool {
	given := v.get("Enabled")
	if given == nil {
		return true
	}
	given = e.want(boolean, "Enabled", given, in)
	return given != nil && given.truth
}

// resolve returns v itself, or the result if v is a Compute.
func (e *evaluator) resolve(v *value, in *scope) *value {
	if v == nil || !e.spend(v.place, in, v.weight()) {
		return nil
	}
	source := v.get("Compute")
	if source == nil {
		return v
	}
	if len(v.members) > 1 || source.kind != text {
		e.fail(v.place, in, `want {"Compute": "an expression"} and nothing more`)
		return nil
	}
	if !e.spend(v.place, in, len(source.text)/textUnit) {
		return nil
	}
	// A parameter keeps its own place, which is where a wrong value must be corrected.
	if parameter, ok := in.parameters[strings.TrimSpace(source.text)]; ok {
		if parameter == nil || !e.spend(v.place, in, parameter.weight()) {
			return nil
		}
		return parameter
	}
	result, err := e.compute(source, in)
	if err != nil && !errors.Is(err, errReported) {
		if detailed, ok := errors.AsType[*exprfile.Error](err); ok {
			err = errors.New(brief(detailed.Message))
		}
		e.fail(source.place, in, "compute %s: %v", quote(source.text), err)
	}
	return result
}

// resolveAll resolves v and everything in it.
func (e *evaluator) resolveAll(v *value, in *scope) *value {
	if v = e.resolve(v, in); v == nil || v.kind != list && v.kind != object {
		return v
	}
	defer e.leave()
	if !e.enter(v.place, in) {
		return nil
	}
	whole := true
	resolved := &value{place: v.place, kind: v.kind}
	for _, item := range v.items {
		item = e.resolveAll(item, in)
		resolved.items, whole = append(resolved.items, item), whole && item != nil
	}
	for _, m := range v.members {
		m.value = e.resolveAll(m.value, in)
		resolved.members, whole = append(resolved.members, m), whole && m.value != nil
	}
	if !whole {
		return nil
	}
	return resolved
}

var errReported = errors.New("reported already")

func (e *evaluator) compute(source *value, in *scope) (*value, error) {
	// Compiling costs far more than reading a value.
	if !e.spend(source.place, in, 10+min(len(source.text), sandbox.MaxBytes)/2) {
		return nil, errReported
	}
	check := checker{values: e, in: in, at: source.place, env: map[string]any{"%": math.Mod}}
	program, err := sandbox.Compile(source.text, check.visit, expr.Env(check.env), expr.Patch(floats{}))
	if err != nil {
		return nil, err
	}
	result, err := expr.Run(program, check.env)
	if err != nil {
		return nil, err
	}
	return computed(result, source.place)
}

// A checker refuses all of the language that could loop or grow, and fills env with the parameters and
// functions that an expression names.
type checker struct {
	values *evaluator
	in     *scope
	at     place
	env    map[string]any
}

var operators = []string{
	"+", "-", "*", "/", "%", "**", "^", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "and", "or", "in",
}

func (v *checker) visit(node ast.Node) (err error) {
	switch n := node.(type) {
	case *ast.IntegerNode:
		if int64(n.Value) >= maxExact {
			err = tooLong(strconv.Itoa(n.Value))
		}
	case *ast.FloatNode, *ast.BoolNode, *ast.StringNode,
		*ast.ArrayNode, *ast.UnaryNode, *ast.ConditionalNode, *ast.CallNode:
	case *ast.BinaryNode:
		if !slices.Contains(operators, n.Operator) {
			err = fmt.Errorf("the operator %s is not allowed", n.Operator)
		}
	case *ast.BuiltinNode:
		if v.env[n.Name] = v.values.functions[n.Name]; v.env[n.Name] == nil {
			err = fmt.Errorf("the function %s is not allowed", n.Name)
		}
	case *ast.IdentifierNode:
		v.env[n.Value], err = v.lookUp(n.Value)
	default:
		err = errors.New("only parameters, arithmetic, comparison, logic and the listed functions are allowed")
	}
	return err
}

func (v *checker) lookUp(name string) (any, error) {
	if parameter, ok := v.in.parameters[name]; ok {
		// Each mention counts the parameter's size against the budget, so that a sum cannot outgrow the limit.
		if parameter = v.values.resolveAll(parameter, v.in); parameter == nil {
			return nil, errReported
		}
		if digits := parameter.longInteger(); digits != "" {
			return nil, tooLong(digits)
		}
		return parameter.toAny(), nil
	}
	if f, ok := v.values.functions[name]; ok {
		return f, nil
	}
	known := slices.AppendSeq(v.in.names(), maps.Keys(v.values.functions))
	return nil, fmt.Errorf("unknown name %s%s", quote(name), v.values.hint(v.at, name, known))
}

func tooLong(digits string) error {
	return fmt.Errorf("an expression computes in floats, which would round %s", brief(digits))
}

// floats rewrites an expression to compute in float64, as JSON does, so that no number wraps around.
type floats struct{}

func (floats) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IntegerNode:
		ast.Patch(node, &ast.FloatNode{Value: float64(n.Value)})
	case *ast.BinaryNode:
		if n.Operator == "%" {
			ast.Patch(node, &ast.CallNode{Callee: &ast.IdentifierNode{Value: "%"}, Arguments: []ast.Node{n.Left, n.Right}})
		}
	}
}

func computed(result any, at place) (*value, error) {
	switch result := result.(type) {
	case bool:
		return &value{place: at, kind: boolean, truth: result}, nil
	case string:
		return &value{place: at, kind: text, text: result}, nil
	case float64:
		if math.IsNaN(result) || math.IsInf(result, 0) {
			return nil, fmt.Errorf("the result is %v", result)
		}
		return &value{place: at, kind: number, number: result}, nil
	case []any:
		v := &value{place: at, kind: list}
		for _, item := range result {
			converted, err := computed(item, at)
			if err != nil {
				return nil, err
			}
			v.items = append(v.items, converted)
		}
		return v, nil
	}
	return nil, errors.New("the result must be a number, text, true, false or a list of them")
}
