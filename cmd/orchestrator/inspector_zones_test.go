//go:build unix

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
)

func spawnAt(zone, npc, brain string, x, y int) events.Event {
	data := fmt.Sprintf(`{"npc":%q,"brain":%q,"pos":[%d,%d,0],"level":10}`, npc, brain, x, y)
	return events.Event{Owner: events.Owner("zone." + zone), Name: "npc.spawn", Data: events.Body(data)}
}

// senseForest sends a full update with three players.
func senseForest(t *testing.T, server *testServer) {
	conn := dial(t, server.NATS)
	require.NoError(t, conn.Publish("game.sense.forest", []byte(`{"full":true,"entities":[
		{"id":"ada","kind":"player","pos":[150,90,0],"level":10},
		{"id":"bo","kind":"player","pos":[-60,-170,0],"level":10},
		{"id":"cy","kind":"player","pos":[700,-300,0],"level":10}]}`)))
	require.NoError(t, conn.Flush())
}

// forestFight has the wolf w1 fight ada and bo, among NPCs at peace.
func forestFight(t *testing.T) *testServer {
	server := newOrchestrator(t).Start()
	senseForest(t, server)
	server.Send(spawnAt("forest", "w1", "wolf", 0, 0), spawnAt("forest", "w2", "wolf", -620, 260), spawnAt("forest", "w3", "wolf", -600, 250),
		spawnAt("forest", "w4", "wolf", -380, -280), spawnAt("forest", "gatekeeper", "utility_guard", 560, 240), spawnAt("forest", "lookout", "archer", 420, -120),
		events.Event{Owner: "zone.forest", Name: "died", Data: `{"entity":"w4","killer":"bo"}`},
		events.Event{Owner: "zone.forest", Name: "attacked", Data: `{"target":"w1","attacker":"bo","damage":30}`},
		events.Event{Owner: "zone.forest", Name: "attacked", Data: `{"target":"w1","attacker":"ada","damage":90}`})
	server.Settle(0)
	return server
}

// onMap is an expression for the shapes that a selector finds on the map.
func onMap(css string) string {
	return script(`[...document.querySelector("zone-map").shadowRoot.querySelectorAll(%s)]`, css)
}

// dotOf returns where in the window the map has drawn an NPC or a player, once the next frame is drawn.
func dotOf(b browser, id string) (x, y float64) {
	b.t.Helper()
	dot := onMap(`[data-id="` + id + `"] [part~=dot]`)
	b.until(dot + ".length")
	at := evaluate[[2]float64](b, `new Promise(requestAnimationFrame).then(() => {
		const box = `+dot+`[0].getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})`)
	return at[0], at[1]
}

func TestInspectorMapShowsPlayersAndWhyAnNPCActs(t *testing.T) {
	b := newBrowser(t)
	server := forestFight(t)
	b.open(server.HTTP + "/zones")
	b.click(`[data-key="zone.forest"] a`)
	b.until(onMap("[part~=dot][part~=player]") + ".length === 3")
	b.until(onMap("text") + `.some((e) => e.textContent === "AGGRO → ada")`)

	b.ready()
	b.do("click w1", chromedp.MouseClickXY(dotOf(b, "w1")))
	b.seesText("#npc-id", "w1")
	b.seesText("#npc-facts", "attack ada")
	assert.Contains(t, b.text("#npc-facts"), "wolf threat style")
	b.until(matches(".threat > :first-child") + `.map((e) => e.innerText).join() === "ada,bo"`)
	assert.Contains(t, b.text("#decisions"), "the greatest threat")
	b.shoot("inspector-zones")

	for _, width := range []int64{desktopWidth, phoneWidth} {
		b.width(width)
		b.until(fmt.Sprintf(`innerWidth === %d`, width))
		dotOf(b, "w1")
		captions := evaluate[[]struct{ Left, Top, Right, Bottom float64 }](b, onMap("[part~=name]")+`.map((e) => e.getBoundingClientRect().toJSON())`)
		assert.GreaterOrEqual(t, len(captions), 5)
		for i, c := range captions {
			assert.GreaterOrEqual(t, c.Bottom-c.Top, 12.0, "a caption's height")
			for _, d := range captions[:i] {
				assert.False(t, c.Left < d.Right && d.Left < c.Right && c.Top < d.Bottom && d.Top < c.Bottom, "%v covers %v", c, d)
			}
		}
	}

	b.focus("zone-map")
	b.press("n")
	b.seesText("#npc-id", "w2")
	b.click(`.npcs [data-key="w4"] a`)
	b.seesText("#npc-idle", "It is dead.")
	b.open(server.HTTP + "/zone?name=zone.forest&npc=nobody")
	b.seesText("#npc", "no NPC with this id")
	b.open(server.HTTP + "/zone?name=zone.desert")
	b.shoot("zone-empty")
}

func TestInspectorMapKeepsItsZoomAndPanThroughRefreshes(t *testing.T) {
	b := newBrowser(t)
	server := forestFight(t)
	b.open(server.HTTP + "/zone?name=zone.forest")
	b.ready()
	// view returns where w1 is drawn, and how far to its right ada is.
	view := func() []float64 {
		x, y := dotOf(b, "w1")
		right, _ := dotOf(b, "ada")
		return []float64{x, y, right - x}
	}
	want := view()
	expect := func(after string, right, down, zoom float64) {
		t.Helper()
		want = []float64{want[0] + right, want[1] + down, want[2] * zoom}
		require.InDeltaSlice(t, want, view(), 2, "after %s", after)
	}
	mouse := func(p input.DispatchMouseEventParams) {
		_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, p)
		require.NoError(t, err)
	}
	touch := func(kind input.DispatchTouchEventType, xs ...float64) {
		points := []*input.TouchPoint{}
		for i, x := range xs {
			points = append(points, &input.TouchPoint{ID: new(float64(i)), X: want[0] + x, Y: want[1]})
		}
		_, err := chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: points})
		require.NoError(t, err)
	}

	mouse(input.DispatchMouseEventParams{Type: "mouseWheel", X: want[0], Y: want[1], DeltaX: 1, DeltaY: -300})
	b.until(`location.search.includes("area=")`)
	expect("the wheel", 0, 0, 2)
	mouse(input.DispatchMouseEventParams{Type: "mousePressed", X: want[0], Y: want[1], Button: "left", ClickCount: 1})
	mouse(input.DispatchMouseEventParams{Type: "mouseMoved", X: want[0] - 60, Y: want[1] + 30, Button: "left", Buttons: 1})
	mouse(input.DispatchMouseEventParams{Type: "mouseReleased", X: want[0] - 60, Y: want[1] + 30, Button: "left", ClickCount: 1})
	expect("a drag", -60, 30, 1)
	assert.Empty(t, b.texts("#npc-id"), "a drag is no click")
	touch("touchStart", -40, 40)
	touch("touchMove", -60, 60)
	touch("touchEnd")
	expect("a pinch", 0, 0, 1.5)
	b.focus("zone-map")
	b.press(kb.ArrowRight)
	expect("an arrow key", -80, 0, 1)

	server.Send(spawnAt("forest", "far", "wolf", 90_000, 0))
	b.sees(`.npcs [data-key="far"]`)
	expect("a refresh", 0, 0, 1)
	b.click(`.npcs [data-key="w1"] a`)
	b.seesText("#npc-id", "w1")
	b.until(`scrollTo(0, 0) || true`)
	expect("opening the page again", 0, 0, 1)

	b.focus("zone-map")
	b.press("-")
	assert.InDelta(t, want[2]/2, view()[2], 2)
	b.click(`[data-map="fit"]`)
	dotOf(b, "far")
}

func TestInspectorShowsAHoldingZoneAsWaitingForAPicture(t *testing.T) {
	b := newBrowser(t)
	server := forestFight(t)
	server.Restart()
	b.open(server.HTTP + "/zones")
	b.seesText(`[data-key="zone.forest"]`, "waiting for a picture")
	b.shoot("zones-waiting")
	b.open(server.HTTP + "/zone?name=zone.forest&npc=w1")
	assert.Equal(t, "waiting for a picture", b.text("#zone-state"))
	assert.Contains(t, b.text("#npc-idle"), "waits for a picture")
	b.shoot("zone-waiting")

	senseForest(t, server)
	b.seesText("#zone-state", "live")
	b.seesNo("#waiting")
}

func TestInspectorPagesThroughHundredsOfNPCsAndZones(t *testing.T) {
	b := newBrowser(t)
	server := newOrchestrator(t).Start()
	b.open(server.HTTP + "/zones")
	b.shoot("zones-empty")

	long := strings.Repeat("W", 128)
	spawns := []events.Event{spawnAt("city", long, "archer", -200, 0), spawnAt(long[:100], "a", "wolf", 0, 0)}
	for i := range 420 {
		spawns = append(spawns, spawnAt("city", fmt.Sprintf("n%03d", i), "wolf", i%30*i%700, i/30*(20+i%7)))
	}
	for i := range 55 {
		spawns = append(spawns, spawnAt(fmt.Sprintf("cave%02d", i), "a", "wolf", 0, 0))
	}
	server.Send(spawns...)
	server.Settle(0)
	b.seesText(".pager", "7 more")
	b.shoot("zones-many")
	b.click(`.pager [rel="next"]`)
	b.click(`[data-key="zone.city"] a`)

	b.seesText(".pager", "371 more")
	b.until(onMap("[part~=crowd]") + ".length")
	b.click(`.pager [rel="next"]`)
	b.seesText(".pager", "321 more")
	assert.Equal(t, "n049", b.text(".npcs a"))
	b.click(`.pager [rel="first"]`)
	b.seesText(".pager", "371 more")
	b.click(".npcs a")
	b.seesText("#npc-id", long)
	b.shoot("zone-crowd")

	b.fill("#filter [name=find]", "419")
	b.click("#filter button")
	b.click(`.npcs [data-key="n419"] a`)
	b.seesText("#npc-id", "n419")
	b.click(`[data-map="locate"]`)
	b.until(onMap("[part~=dot]") + ".length > 1 && !" + onMap("[part~=crowd]") + ".length")
}

func TestInspectorListsEveryBrainWithItsNPCsOnACluster(t *testing.T) {
	b := newBrowser(t)
	f, _ := smallFleet(t)
	f.grow()
	for i := range 12 {
		f.sendEach(spawnAt(fmt.Sprint("z", i), "w", "wolf", 0, 0))
	}
	f.sendEach(spawnAt("z1", "w2", "wolf", 9, 0), spawnAt("z1", "g", "utility_guard", 0, 9), spawnAt("z2", "a", "archer", 9, 9))
	f.settle()

	for _, process := range f.processes {
		b.open(process.HTTP + "/zone?name=zone.z1&npc=g")
		b.seesText("#npc-facts", "utility style")
		dotOf(b, "w2")
	}
	b.open(f.processes[0].HTTP)
	b.seesText(`#brains [data-key="wolf"]`, "13")
	assert.Equal(t, []string{"wolf", "threat", "1", "13", "12"}, b.texts(`#brains [data-key="wolf"] td`))
	assert.Equal(t, []string{"archer", "instruction", "1", "1", "1"}, b.texts(`#brains [data-key="archer"] td`))
	assert.Equal(t, []string{"bandit", "threat", "1", "0", "0"}, b.texts(`#brains [data-key="bandit"] td`))
	assert.Subset(t, b.texts("#brains td:nth-child(2)"), []string{"threat", "utility", "tree", "instruction", "boss"})
	b.shoot("brains")

	b.click(`#brains [data-key="utility_guard"] .runs`)
	b.click(`[data-key="zone.z1"] a`)
	b.sees(".npcs")
	assert.Equal(t, []string{"g"}, b.texts(".npcs a"))
}

func TestInspectListsAZonesNPCs(t *testing.T) {
	t.Parallel()
	server := newOrchestrator(t).Start()
	server.Send(spawnAt("forest", "w1", "wolf", 1, 2))
	server.Settle(0)
	assert.Equal(t, "zone.desert has nothing yet\n", server.Run("inspect", "zone.desert"))
	assert.Regexp(t, `^zone.forest has 1 NPC and 0 players\n\nNPC +BRAIN +STATE +AT +TARGET\nw1 +wolf +IDLE +\[1.0, 2.0, 0.0\]`, server.Run("inspect", "zone.forest"))
	server.Restart()
	assert.Contains(t, server.Run("inspect", "zone.forest"), "is waiting for a full update from the game")
}
