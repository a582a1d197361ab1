package instruction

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
			"And":    func() Sensor { return &And{} },
			"Any":    func() Sensor { return &Any{} },
			"Beacon": func() Sensor { return NewBeacon("") },
			"Eval":   func() Sensor { return &Eval{} },
			"Flag":   func() Sensor { return NewFlag("") },
			"Mob":    func() Sensor { return NewMob(0) },
			"Not":    func() Sensor { return &Not{} },
			"Or":     func() Sensor { return &Or{} },
			"Player": func() Sensor { return &Player{} },
			"Self":   func() Sensor { return &Self{} },
			"State":  func() Sensor { return &State{} },
			"Target": func() Sensor { return &Target{} },
			"Timer":  func() Sensor { return &TimerIs{} },
		},
		Filters: map[string]func() Filter{
			"Attitude":    func() Filter { return &Attitude{} },
			"LineOfSight": func() Filter { return &LineOfSight{} },
			"NPCGroup":    func() Filter { return &NPCGroup{} },
			"Not":         func() Filter { return &NotFilter{} },
		},
		HeadMotions: map[string]func() HeadMotion{
			"Aim":     func() HeadMotion { return NewAim() },
			"Nothing": func() HeadMotion { return &Nothing{} },
			"Watch":   func() HeadMotion { return &Watch{} },
		},
		BodyMotions: map[string]func() BodyMotion{
			"Flee":           func() BodyMotion { return NewFlee() },
			"Nothing":        func() BodyMotion { return &Nothing{} },
			"Seek":           func() BodyMotion { return NewSeek() },
			"Sequence":       func() BodyMotion { return NewSequence() },
			"Timer":          func() BodyMotion { return &Timer{Time: [2]float64{1, 1}} },
			"Wander":         func() BodyMotion { return NewWander() },
			"WanderInCircle": func() BodyMotion { return NewWanderInCircle(10) },
		},
		Actions: map[string]func() Action{
			"Attack":            func() Action { return NewAttack("") },
			"Beacon":            func() Action { return NewSendBeacon("") },
			"DisplayName":       func() Action { return &DisplayName{} },
			"Nothing":           func() Action { return &Nothing{} },
			"PlayAnimation":     func() Action { return &PlayAnimation{} },
			"ReleaseTarget":     func() Action { return &ReleaseTarget{} },
			"ResetInstructions": func() Action { return &ResetInstructions{} },
			"SetFlag":           func() Action { return NewSetFlag("") },
			"SpawnParticles":    func() Action { return NewSpawnParticles("") },
			"State":             func() Action { return &SetState{} },
			"Timeout":           func() Action { return &Timeout{Delay: [2]float64{1, 1}} },
			"TimerContinue":     func() Action { return &TimerContinue{} },
			"TimerPause":        func() Action { return &TimerPause{} },
			"TimerRestart":      func() Action { return &TimerRestart{} },
			"TimerStart":        func() Action { return &TimerStart{} },
			"TimerStop":         func() Action { return &TimerStop{} },
		},
	}
}
