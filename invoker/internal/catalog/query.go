package catalog

import (
	"fmt"
	"maps"
	"slices"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
)

// addQueries adds queries that take arguments, or have been wrapped to look so.
func (r *registry) addQueries(answers map[string]nodes.Answer) {
	for _, name := range slices.Sorted(maps.Keys(answers)) {
		if r.Queries[name] != nil {
			r.Refuse(fmt.Errorf("query %q: two extensions answer it", name))
		}
		r.Queries[name] = answers[name]
	}
}

// withoutArguments ignores the body of a request, in which a game may send anything.
func withoutArguments(ask func(nodes.Scope) (any, error)) nodes.Answer {
	return func(s nodes.Scope, _ events.Body) (any, error) { return ask(s) }
}

// withCheckedArguments gives an answer nothing but a JSON object.
func withCheckedArguments(answers map[string]nodes.Answer) map[string]nodes.Answer {
	checked := map[string]nodes.Answer{}
	for name, answer := range answers {
		checked[name] = func(s nodes.Scope, args events.Body) (any, error) {
			if err := args.Validate(); err != nil {
				return nil, fmt.Errorf("%w: %w", nodes.ErrBadArguments, err)
			}
			return answer(s, args)
		}
	}
	return checked
}
