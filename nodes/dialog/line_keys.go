package dialog

import (
	"cmp"
)

// A textUse is one text that a line may show.
type textUse struct {
	speaker Speaker
	key     string
}

// reason returns the text of a reason for which a choice is disabled.
func (u textUse) reason(id string) textUse { return textUse{u.speaker, u.key + "." + id} }

// uses lists the texts of the line and of its choices.
func (l Line) uses(dialog string) (all []textUse) {
	if l.form != offer {
		all = append(all, textUse{l.speaker, l.textKey(dialog)})
	}
	for _, o := range l.choices {
		use := l.choiceUse(dialog, o)
		all = append(all, use)
		for _, need := range o.enabled {
			if need.reason != "" {
				all = append(all, use.reason(need.reason))
			}
		}
	}
	return all
}

func (l Line) choiceUse(dialog string, o Option) textUse {
	if o.speaker.words != nil {
		return textUse{o.speaker, l.choiceKey(dialog, o)}
	}
	return textUse{l.speaker, l.choiceKey(dialog, o)}
}

func (l Line) textKey(dialog string) string { return cmp.Or(l.key, dialog+"."+l.id) }

func (l Line) choiceKey(dialog string, o Option) string {
	return cmp.Or(o.key, dialog+"."+l.id+"."+o.id)
}
