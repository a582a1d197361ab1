package rolefile_test

import (
	"errors"
	"fmt"
	"log"
	"testing/fstest"
	"time"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
)

// An owl is a variant of a template. A game would pass os.DirFS or an embed.FS.
func ExampleLoad() {
	files := fstest.MapFS{
		"bird.json": {Data: []byte(`{
			"Type": "Abstract",
			"Parameters": {"Sight": {"Value": 20}},
			"Instructions": [
				{"Sensor": {"Type": "Player", "Range": {"Compute": "Sight / 2"}}, "HeadMotion": {"Type": "Watch"}}
			]
		}`)},
		"owl.json": {Data: []byte(`{"Type": "Variant", "Reference": "bird", "Modify": {"Sight": 60}}`)},
	}
	set, err := rolefile.Load(files, rolefile.Options{})
	if err != nil {
		log.Fatal(err)
	}
	world, err := invoker.New(set.Definitions(), invoker.Config{})
	if err != nil {
		log.Fatal(err)
	}

	sense := []byte(`{"entities":[{"id":"p1","kind":"player","pos":[25,0,0]}]}`)
	err = errors.Join(
		world.HandleEvent(events.Event{Owner: "zone.barn", Name: "npc.spawn", Data: `{"npc":"o1","brain":"owl","pos":[0,0,0]}`}),
		world.HandleLive(invoker.LiveMessage{Owner: "zone.barn", Data: sense}, time.Time{}),
		world.Update(time.Second),
	)
	if err != nil {
		log.Fatal(err)
	}
	for _, intents := range world.Live() {
		fmt.Println(string(intents.Data))
	}
	// Output:
	// {"seq":1,"intents":[{"npc":"o1","do":"look","target":"p1"}]}
}

// An error gives the file, the line, the column and the cause.
func ExampleLoad_errors() {
	files := fstest.MapFS{"owl.json": {Data: []byte(`{"Instructions": [{"Sensor": {"Type": "Playr", "Range": 10}}]}`)}}
	_, err := rolefile.Load(files, rolefile.Options{})
	fmt.Println(err)
	// Output:
	// owl.json:1:39: unknown Sensor type "Playr"; the nearest is "Player"
}
