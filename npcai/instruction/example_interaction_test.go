package instruction_test

import "github.com/throughline-engine/throughline/npcai/instruction"

// A ferryman prompts the players near him, and follows the one who hires him.
func Example_interaction() {
	follow := instruction.NewSeek()
	follow.StopDistance = 3
	zone := newExampleZone(instruction.Role{
		Name: "ferryman",
		InteractionInstruction: &instruction.Instruction{
			Sensor: instruction.NewCanInteract(),
			Instructions: []instruction.Instruction{
				{Actions: []instruction.Action{instruction.NewSetInteractable("hire")}, Continue: true},
				{Sensor: instruction.HasInteracted{}, Actions: []instruction.Action{instruction.LockOnInteractionTarget{}}},
			},
		},
		Instructions: []instruction.Instruction{{Sensor: instruction.Target{}, BodyMotion: follow}},
	})
	zone.send("npc.spawn", `{"npc":"f1","brain":"ferryman","pos":[0,0,0]}`)
	zone.sense(`{"entities":[{"id":"p1","kind":"player","pos":[5,0,0]}]}`)
	zone.send("npc.event", `{"npc":"f1","name":"interact","data":{"player":"p1"}}`)
	// Output:
	// event   npc.spawn {"npc":"f1","brain":"ferryman","pos":[0,0,0]}
	// sense   {"entities":[{"id":"p1","kind":"player","pos":[5,0,0]}]}
	// intents {"seq":1,"intents":[{"npc":"f1","do":"interactable","target":"p1","hint":"hire","on":true,"prompt":true}]}
	// event   npc.event {"npc":"f1","name":"interact","data":{"player":"p1"}}
	// intents {"seq":2,"intents":[{"npc":"f1","do":"follow","target":"p1","speed":0.5,"distance":3}]}
}
