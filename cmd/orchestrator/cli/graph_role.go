package cli

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/throughline-engine/throughline/npcai/instruction"
)

// drawRole draws a role's instructions, which are tried from left to right.
func (n notation) drawRole(role instruction.Role) []string {
	lines, boxes := []string{n.box(0, role.Name, fmt.Sprint("version ", max(role.Version, 1)))}, 1
	var below func(parent int, instructions []instruction.Instruction)
	below = func(parent int, instructions []instruction.Instruction) {
		for _, in := range instructions {
			number := boxes
			boxes++
			lines = append(lines, n.box(number, describeInstruction(in)...), fmt.Sprintf(n.child, parent, number))
			below(number, in.Instructions)
		}
	}
	below(0, role.Instructions)
	return lines
}

func describeInstruction(in instruction.Instruction) []string {
	lines := []string{"always"}
	add := func(applies bool, line string) {
		if applies {
			lines = append(lines, line)
		}
	}
	if in.Sensor != nil {
		lines[0] = "if " + describePart(in.Sensor)
	}
	add(in.HeadMotion != nil, "head "+describePart(in.HeadMotion))
	add(in.BodyMotion != nil, "body "+describePart(in.BodyMotion))
	for _, action := range in.Actions {
		lines = append(lines, "do "+describePart(action))
	}
	add(in.Random, "one at random")
	add(in.Continue, "continue")
	add(in.TreeMode, "tree mode")
	return lines
}

// describePart gives the type of a sensor, motion or action, with the names and sensors that
// it holds. A studio's own types say nothing of themselves, hence the reflection.
func describePart(part any) string {
	v := reflect.Indirect(reflect.ValueOf(part))
	if !v.IsValid() {
		return ""
	}
	var held []string
	for i := 0; v.Kind() == reflect.Struct && i < v.NumField(); i++ {
		if !v.Field(i).CanInterface() || v.Field(i).IsZero() {
			continue
		}
		switch field := v.Field(i).Interface().(type) {
		case string:
			held = append(held, field)
		case instruction.Sensor:
			held = append(held, describePart(field))
		case []instruction.Sensor:
			for _, sensor := range field {
				held = append(held, describePart(sensor))
			}
		}
	}
	if len(held) == 0 {
		return v.Type().Name()
	}
	return v.Type().Name() + "(" + strings.Join(held, ", ") + ")"
}
