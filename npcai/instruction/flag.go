package instruction

// Flag matches if a flag's being set is as Set says.
type Flag struct {
	Name string `role:"required"`
	Set  bool
}

// NewFlag matches while a flag is set.
func NewFlag(name string) *Flag { return &Flag{Name: name, Set: true} }

// CompileSensor implements [Sensor].
func (s Flag) CompileSensor(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool { return t.mind.Flags[s.Name] == s.Set }
}

// SetFlag sets or clears one of the NPC's flags, which all begin clear.
type SetFlag struct {
	Name  string `role:"required"`
	SetTo bool
}

// NewSetFlag sets a flag.
func NewSetFlag(name string) *SetFlag { return &SetFlag{Name: name, SetTo: true} }

// CompileAction implements [Action].
func (a SetFlag) CompileAction(*Compiler) func(*Tick) bool {
	return func(t *Tick) bool {
		if t.mind.Flags[a.Name] != a.SetTo {
			put(&t.mind.Flags, a.Name, a.SetTo)
			t.Touch()
		}
		return true
	}
}
