package history

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web"
	"github.com/throughline-engine/throughline/invoker/internal/exec"
)

// Data is read with gjson here, because it may have been cut short.

// stepText words a command that tells of progress, and returns "" for any other.
func stepText(name string, data gjson.Result) string {
	field := func(name string) string { return data.Get(name).String() }
	switch name {
	case "quest.accepted":
		return "Began " + field("quest")
	case "quest.progress":
		return fmt.Sprintf("%s/%s is at %s of %s", field("quest"), field("objective"), field("count"), field("target"))
	case "quest.completed":
		return "Completed " + field("quest") + after(": ", field("outcome"))
	case "quest.failed":
		return "Failed " + field("quest") + after(": ", field("reason"))
	case "dialog.ended":
		return "The conversation " + field("dialog") + " ended" + after(": ", field("reason"))
	case events.TreeFinished:
		return "The run of " + field("tree") + " ended: " + field("result") + after(", ", field("error"))
	}
	return ""
}

// repairText says what a repair asked for, and who gave what reason. was is the value that it replaced.
func repairText(repair, was gjson.Result) (title, detail string) {
	field := func(name string) string { return repair.Get(name).String() }
	title = field("action") + " " + field("tree") + after("/", field("node"))
	if field("action") == "set" {
		title = "set " + field("variable") + after(" of ", field("tree")) + after(" from ", was.Raw) + " to " + cmp.Or(repair.Get("value").Raw, "nothing")
	}
	if repair.Get("pay").Bool() {
		title += ", with its rewards"
	}
	if repair.Get("pay_again").Bool() {
		title += ", paying again"
	}
	if repair.Get("if").Exists() {
		title += ", in a bulk repair"
	}
	detail = after("by ", field("by"))
	if reason := field("reason"); reason != "" {
		detail = "“" + reason + "” " + detail
	}
	return title, strings.TrimSpace(detail)
}

// rewardText words the data of a reward, as in "gold 100, item sword".
func rewardText(data any) string {
	text := web.Clip(data)
	if !gjson.Valid(text) {
		return text
	}
	return cmp.Or(strings.Join(fieldTexts(text), ", "), "a reward with no data")
}

func grantText(g exec.Grant) string {
	parts := fieldTexts(g.Fixed.String())
	for _, name := range g.Computed {
		parts = append(parts, name+" (varies)")
	}
	return cmp.Or(strings.Join(parts, ", "), "a reward with no data")
}

func fieldTexts(object string) (parts []string) {
	if data := gjson.Parse(object); data.IsObject() {
		for name, value := range data.ForEach {
			parts = append(parts, name.Str+" "+cmp.Or(value.Str, value.Raw))
		}
	}
	return parts
}

// after returns text behind a prefix, or "" if there is no text.
func after(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}
