package instruction

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/npcai"
)

// This file describes a role for drawings, in the names that a role file uses.

func (r Role) describe(nodes.Surroundings) npcai.BrainPart {
	brain := npcai.BrainPart{Source: r.Sources["Instructions[0]"]}
	brain.Title, brain.Details = "Runs the first instruction that applies", []string{"Starts in the state " + cmp.Or(r.StartState, "Start")}
	if in := r.InteractionInstruction; in != nil {
		heading := fmt.Sprintf("For each player who interacts, or is within %g", cmp.Or(r.InteractionRange, defaultInteractionRange))
		brain.Parts = append(brain.Parts, brainPart(heading, r.describeInstruction("InteractionInstruction", *in)))
	}
	for i, in := range r.Instructions {
		brain.Parts = append(brain.Parts, r.describeInstruction(indexed("Instructions", i), in))
	}
	for i, t := range r.StateTransitions {
		var changes []string
		for _, s := range t.States {
			changes = append(changes, "from "+cmp.Or(strings.Join(s.From, " or "), "any")+" to "+cmp.Or(strings.Join(s.To, " or "), "any"))
		}
		heading := "When its state changes " + strings.Join(changes, ", or ")
		brain.Parts = append(brain.Parts, brainPart(heading, r.describeActions(indexed("StateTransitions", i), t.Actions)...))
	}
	return brain
}

func brainPart(title string, parts ...npcai.BrainPart) npcai.BrainPart {
	return npcai.BrainPart{Description: nodes.Description{Title: title}, Parts: parts}
}

func (r Role) describeInstruction(path string, in Instruction) npcai.BrainPart {
	p := brainPart("Always")
	if in.Sensor != nil {
		p = describePart("If ", in.Sensor)
	}
	add := func(applies bool, line string) {
		if applies {
			p.Details = append(p.Details, line)
		}
	}
	add(in.Continue, "Then goes on to the next instruction")
	add(in.TreeMode, "Goes on to the next instruction unless one of these succeeds")
	add(in.InvertTreeModeResult, "Reports success as failure, and failure as success")
	add(in.ActionsBlocking, "Each action waits for the one before it")
	add(in.Random, "Runs one of these, drawn by weight")
	add(in.ExecuteFor[1] > 0, fmt.Sprintf("A draw stands for %g to %g s", in.ExecuteFor[0], in.ExecuteFor[1]))
	add(in.Weight != 0 && in.Weight != 1, fmt.Sprintf("Weight %g", in.Weight))
	if in.HeadMotion != nil {
		p.Parts = append(p.Parts, describePart("Head: ", in.HeadMotion))
	}
	if in.BodyMotion != nil {
		p.Parts = append(p.Parts, describePart("Body: ", in.BodyMotion))
	}
	for i := range p.Parts {
		p.Parts[i].Source = r.Sources[path]
	}
	p.Source, p.Parts = r.Sources[path], append(p.Parts, r.describeActions(path, in.Actions)...)
	for i, inner := range in.Instructions {
		p.Parts = append(p.Parts, r.describeInstruction(path+"."+indexed("Instructions", i), inner))
	}
	return p
}

func (r Role) describeActions(path string, actions []Action) (parts []npcai.BrainPart) {
	for i, action := range actions {
		p := describePart("Do ", action)
		p.Source = r.Sources[path+"."+indexed("Actions", i)]
		parts = append(parts, p)
	}
	return parts
}

func describePart(lead string, part any) npcai.BrainPart {
	p := brainPart(lead + partName(part))
	switch v := reflect.Indirect(reflect.ValueOf(part)); own := v.Interface().(type) {
	case OnceSensor:
		return describePart("Once, if ", own.Sensor)
	case OnceAction:
		return describePart("Once, do ", own.Action)
	case SayLine:
		p.Description = npcai.Line{Text: own.Text, Every: seconds(own.Every)}.Describe(nodes.Surroundings{})
	default:
		if p.Code = nodes.CodeOf(part); v.Kind() == reflect.Struct && settings(v) != "" {
			p.Details = []string{settings(v)}
		}
	}
	return p
}

// settings lists the exported fields of a part that are not zero.
func settings(v reflect.Value) string {
	var all []string
	for field, value := range v.Fields() {
		if field.IsExported() && !value.IsZero() {
			all = append(all, field.Name+" "+setting(value))
		}
	}
	return strings.Join(all, ", ")
}

func setting(v reflect.Value) string {
	switch own := v.Interface().(type) {
	case events.Body:
		return string(own)
	case events.Value:
		return nodes.Plain(own)
	case fmt.Stringer:
		return own.String()
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			return "none"
		}
		return setting(v.Elem())
	case reflect.Slice, reflect.Array:
		var items []string
		for _, item := range v.Seq2() {
			items = append(items, setting(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.Struct:
		return strings.Join(slices.DeleteFunc([]string{partName(v.Interface()), "(" + settings(v) + ")"}, func(s string) bool { return s == "()" }), " ")
	}
	return nodes.Plain(v.Interface())
}
