package instruction

import "reflect"

// Types names the parts that a role file may use. Each function returns a pointer to
// a new value with its defaults filled in. A studio adds entries of its own.
type Types struct {
	Sensors     map[string]func() Sensor
	Filters     map[string]func() Filter
	HeadMotions map[string]func() HeadMotion
	BodyMotions map[string]func() BodyMotion
	Actions     map[string]func() Action
}

// Builtin returns a new registry of this package's parts.
func Builtin() *Types {
	return &Types{
		Sensors: map[string]func() Sensor{
			"Activity":        func() Sensor { return &Activity{} },
			"And":             func() Sensor { return &And{} },
			"Any":             func() Sensor { return &Any{} },
			"Beacon":          func() Sensor { return NewBeacon("") },
			"CanInteract":     func() Sensor { return NewCanInteract() },
			"Damage":          func() Sensor { return NewDamage() },
			"Eval":            func() Sensor { return &Eval{} },
			"Flag":            func() Sensor { return NewFlag("") },
			"FlockLeader":     func() Sensor { return &FlockLeader{} },
			"HasInteracted":   func() Sensor { return &HasInteracted{} },
			"InflictedDamage": func() Sensor { return &InflictedDamage{} },
			"Leash":           func() Sensor { return &Leash{} },
			"Mob":             func() Sensor { return NewMob(0) },
			"Not":             func() Sensor { return &Not{} },
			"Or":              func() Sensor { return &Or{} },
			"Player":          func() Sensor { return &Player{} },
			"Random":          func() Sensor { return &RandomSensor{} },
			"ReadPosition":    func() Sensor { return &ReadPosition{} },
			"Self":            func() Sensor { return &Self{} },
			"State":           func() Sensor { return &State{} },
			"Switch":          func() Sensor { return &Switch{} },
			"Target":          func() Sensor { return &Target{} },
			"Time":            func() Sensor { return &Time{} },
			"Timer":           func() Sensor { return &TimerIs{} },
		},
		Filters: map[string]func() Filter{
			"And":              func() Filter { return &AndFilter{} },
			"Attitude":         func() Filter { return &Attitude{} },
			"Flock":            func() Filter { return &Flock{} },
			"HeightDifference": func() Filter { return &HeightDifference{} },
			"LineOfSight":      func() Filter { return &LineOfSight{} },
			"NPCGroup":         func() Filter { return &NPCGroup{} },
			"Not":              func() Filter { return &NotFilter{} },
			"Or":               func() Filter { return &OrFilter{} },
			"SpotsMe":          func() Filter { return NewSpotsMe() },
			"Stat":             func() Filter { return &Stat{} },
			"ViewSector":       func() Filter { return &ViewSector{} },
		},
		HeadMotions: map[string]func() HeadMotion{
			"Aim":     func() HeadMotion { return NewAim() },
			"Nothing": func() HeadMotion { return &Nothing{} },
			"Observe": func() HeadMotion { return NewObserve(0) },
			"Watch":   func() HeadMotion { return &Watch{} },
		},
		BodyMotions: map[string]func() BodyMotion{
			"Find":             func() BodyMotion { return NewSeek() },
			"Flee":             func() BodyMotion { return NewFlee() },
			"KeepPost":         func() BodyMotion { return &KeepPost{Range: 1} },
			"MaintainDistance": func() BodyMotion { return NewMaintainDistance(0, 0) },
			"Nothing":          func() BodyMotion { return &Nothing{} },
			"Seek":             func() BodyMotion { return NewSeek() },
			"Sequence":         func() BodyMotion { return NewSequence() },
			"Teleport":         func() BodyMotion { return &Teleport{} },
			"Timer":            func() BodyMotion { return &Timer{Time: [2]float64{1, 1}} },
			"Wander":           func() BodyMotion { return NewWander() },
			"WanderInCircle":   func() BodyMotion { return NewWanderInCircle(10) },
			"WanderInRect":     func() BodyMotion { return NewWanderInRect(10, 10) },
		},
		Actions: map[string]func() Action{
			"Attack":                  func() Action { return NewAttack("") },
			"Beacon":                  func() Action { return NewSendBeacon("") },
			"Despawn":                 func() Action { return &Despawn{} },
			"DisplayName":             func() Action { return &DisplayName{} },
			"FlockBeacon":             func() Action { return NewFlockBeacon("") },
			"LockOnInteractionTarget": func() Action { return &LockOnInteractionTarget{} },
			"Nothing":                 func() Action { return &Nothing{} },
			"OverrideAttitude":        func() Action { return NewOverrideAttitude("") },
			"PlayAnimation":           func() Action { return &PlayAnimation{} },
			"Random":                  func() Action { return &RandomAction{} },
			"ReleaseTarget":           func() Action { return &ReleaseTarget{} },
			"ResetInstructions":       func() Action { return &ResetInstructions{} },
			"SayLine":                 func() Action { return NewSayLine("", "") },
			"Sequence":                func() Action { return &ActionSequence{} },
			"SetFlag":                 func() Action { return NewSetFlag("") },
			"SetInteractable":         func() Action { return NewSetInteractable("") },
			"SetLeashPosition":        func() Action { return &SetLeashPosition{} },
			"SetMarkedTarget":         func() Action { return &SetMarkedTarget{} },
			"SpawnParticles":          func() Action { return NewSpawnParticles("") },
			"State":                   func() Action { return &SetState{} },
			"StorePosition":           func() Action { return &StorePosition{} },
			"Timeout":                 func() Action { return &Timeout{Delay: [2]float64{1, 1}} },
			"TimerContinue":           func() Action { return &TimerContinue{} },
			"TimerPause":              func() Action { return &TimerPause{} },
			"TimerRestart":            func() Action { return &TimerRestart{} },
			"TimerStart":              func() Action { return &TimerStart{} },
			"TimerStop":               func() Action { return &TimerStop{} },
		},
	}
}

// builtinTypes are the types of this package's parts, with the names that role files have for them. Such a part
// reads only what its NPC's zone follows for [npcai.NPC.SkipUntil], and asks about time through Tick.reached
// or Tick.Now.
var builtinTypes = func() map[reflect.Type]string {
	all := Builtin()
	types := map[reflect.Type]string{}
	for _, part := range []any{OnceSensor{}, OnceAction{}, Fact{}, CustomFact{}, Custom{}} {
		types[typeOf(part)] = ""
	}
	addTypes(types, all.Sensors)
	addTypes(types, all.Filters)
	addTypes(types, all.HeadMotions)
	addTypes(types, all.BodyMotions)
	addTypes(types, all.Actions)
	return types
}()

// addTypes takes the last in order of a type's names, so that the choice is always the same.
func addTypes[Part any](types map[reflect.Type]string, parts map[string]func() Part) {
	for name, create := range parts {
		t := typeOf(create())
		types[t] = max(types[t], name)
	}
}

// typeOf looks through a pointer, and returns nil for nil.
func typeOf(part any) reflect.Type {
	t := reflect.TypeOf(part)
	if t != nil && t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// noteCustom reports whether a part is a studio's, and records that the role has one.
func (c *Compiler) noteCustom(part any) bool {
	_, builtin := builtinTypes[typeOf(part)]
	c.hasCustom = c.hasCustom || !builtin
	return !builtin
}

// unskippedIfCustom has the next think evaluated whenever a studio's part runs, since that may read anything.
func unskippedIfCustom[Result any](c *Compiler, part any, run func(*Tick) Result) func(*Tick) Result {
	if !c.noteCustom(part) {
		return run
	}
	return func(t *Tick) Result { t.steadyUntil = 0; return run(t) }
}
