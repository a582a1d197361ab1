package definition_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/definitions"
	"github.com/throughline-engine/throughline/invoker"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/definition"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/drawing"
	"github.com/throughline-engine/throughline/invoker/host/internal/inspector/web/webtest"
	"github.com/throughline-engine/throughline/invoker/internal/world"
	"github.com/throughline-engine/throughline/nodes"
	"github.com/throughline-engine/throughline/nodes/dialog/yarn"
	"github.com/throughline-engine/throughline/npcai"
	"github.com/throughline-engine/throughline/npcai/instruction/rolefile"
	"github.com/throughline-engine/throughline/npcai/threat"
)

type testWorld struct {
	http.Handler
	outlines   []invoker.Outline
	extensions map[string]nodes.Extension
	counts     []world.Count
	err        error
}

func (w *testWorld) Outlines() []invoker.Outline            { return w.outlines }
func (w *testWorld) Extensions() map[string]nodes.Extension { return w.extensions }

func (w *testWorld) Places(context.Context, string) ([]world.Count, bool, error) {
	return w.counts, true, w.err
}

func newWorld(t *testing.T, folder string, all ...nodes.Definition) *testWorld {
	t.Helper()
	inv, err := world.New(all, world.Config{})
	require.NoError(t, err)
	site := webtest.NewSite()
	w := &testWorld{Handler: site, outlines: inv.Env.Catalog.Outlines(), extensions: inv.Env.Catalog.Extensions}
	definition.Mount(site, w, w, []string{folder})
	return w
}

func (w *testWorld) get(t *testing.T, address string) string {
	t.Helper()
	address, _, _ = strings.Cut(address, "#")
	return html.UnescapeString(webtest.Expect(t, w, http.StatusOK, webtest.Get(address)))
}

// links returns the addresses of a page's links that have a class.
func links(page, class string) (all []string) {
	for _, match := range regexp.MustCompile(`<a class="`+class+`"[^>]* href="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		all = append(all, match[1])
	}
	return all
}

func scripted(t *testing.T, body string) *testWorld {
	t.Helper()
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a.yarn"), []byte("\ufefftitle: Start\r\n---\r\n"+body+"===\r\n"), 0o600))
	project, err := yarn.Load(os.DirFS(folder), yarn.Options{})
	require.NoError(t, err)
	return newWorld(t, folder, project.Definitions...)
}

func TestACountLinksToItsOwnersAndItsFailureKeepsTheDrawing(t *testing.T) {
	w := newWorld(t, "", nodes.Tree("hunt", nodes.Await("first", "kill"), nodes.Await("second", "talk")))
	w.counts = make([]world.Count, 1)
	w.counts[0].Tree, w.counts[0].Node, w.counts[0].Leaf, w.counts[0].Owners = "hunt", "second", true, 1234
	page := w.get(t, "/tree?name=hunt")
	assert.Equal(t, []string{"/owners?tree=hunt", "/owners?node=second&tree=hunt"}, links(page, "runs"))
	assert.Regexp(t, `Wait for talk</b><a [^>]*>1,234<`, page)

	w.err = errors.New("a partition is away")
	assert.Regexp(t, `(?s)Wait for talk.*a partition is away`, w.get(t, "/tree?name=hunt"))
}

func TestAConditionInGoIsShownAsItsCode(t *testing.T) {
	gold := nodes.StateVar("gold", 0)
	w := newWorld(t, "", nodes.Tree("shop", nodes.WaitUntil("rich", func(c nodes.Context) bool { return gold.Get(c) >= 50+50 })))
	page := w.get(t, "/tree?name=shop")
	assert.Contains(t, page, ">gold.Get(c) >= 50+50</a>")

	source := w.get(t, links(page, "code")[0])
	assert.Regexp(t, `href="vscode://file/.*/definition_test.go:\d+:1"`, source)
	assert.NotContains(t, source, "nodes.StateVar", "a Go file is not shown")
}

func TestTheSourcePageShowsOnlyWhatADefinitionNames(t *testing.T) {
	w := scripted(t, "Ann: One.\r\nAnn: "+webtest.Markup+"\r\n")
	places := links(w.get(t, "/tree?name=Start"), "place")
	require.Len(t, places, 3)
	assert.Regexp(t, `(?s)<li value="1">title: Start</li>.*<li value="3" aria-current="true">Ann: One.</li>`, w.get(t, places[1]))
	for _, address := range []string{"/tree?name=Start", places[2], "/tree?name=Start&find=" + url.QueryEscape(webtest.Hostile), "/brain?name=" + url.QueryEscape(webtest.Hostile)} {
		webtest.StaysText(t, w, address)
	}
	for _, query := range []string{"tree=Start&file=definition.go&line=1", "tree=Start&file=a.yarn&line=99", "tree=Start", "tree=other&file=a.yarn&line=3", ""} {
		webtest.Expect(t, w, http.StatusNotFound, webtest.Get("/source?"+query))
	}
}

func TestAFileThatOnlySharesAScriptsNameIsNotShown(t *testing.T) {
	project, err := yarn.Load(fstest.MapFS{"a.yarn": {Data: []byte("title: Start\n---\nHello.\n===")}}, yarn.Options{})
	require.NoError(t, err)
	w := newWorld(t, t.TempDir(), project.Definitions...)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("a.yarn", []byte("private"), 0o600))
	page := w.get(t, links(w.get(t, "/tree?name=Start"), "place")[0])
	assert.NotContains(t, page, "private")
	assert.Contains(t, page, "cannot be read")
}

func TestALargeScriptIsDrawnInPartsThatReachEveryLine(t *testing.T) {
	var body strings.Builder
	for i := range 500 {
		fmt.Fprintf(&body, "-> Ask %d\n    Ann: Answer %d.\n", i, i)
	}
	w := scripted(t, body.String())
	seen, answers := map[string]bool{}, regexp.MustCompile(`Answer \d+`)
	for address, pages := "/tree?name=Start", 0; !seen["Answer 499"]; pages++ {
		require.Less(t, pages, 6)
		page := w.get(t, address)
		assert.Less(t, strings.Count(page, `class="node `), 210)
		for _, answer := range answers.FindAllString(page, -1) {
			seen[answer] = true
		}
		more := regexp.MustCompile(`href="([^"]*&from=[^"]*)"`).FindAllStringSubmatch(page, -1)
		address = more[len(more)-1][1]
	}
	assert.Len(t, seen, 500)

	found := w.get(t, "/tree?name=Start&find=answer+321&from=-5")
	assert.Equal(t, []string{"Answer 321"}, answers.FindAllString(found, -1))
	assert.Contains(t, found, "Ask 321", "what leads to it is drawn")

	o := w.outlines[0]
	forOwner := string(drawing.Draw(o, map[int]drawing.Mark{len(o.Nodes) - 1: {Active: true, Progress: "2 of 10"}}))
	assert.Regexp(t, `(?s)node speech active waits.*2 of 10.*Answer 499`, forOwner)
	assert.Equal(t, 1, strings.Count(forOwner, " waits"))
	assert.Less(t, strings.Count(forOwner, `class="node `), 50)
}

func TestABrainInMetresReadsInRoundNumbers(t *testing.T) {
	metres := npcai.Settings{UnitsPerMetre: 1}
	sheep := threat.Standard("sheep").In(metres)
	sheep.Respawn = threat.Respawn{Delay: 20 * time.Second}
	assert.Regexp(t, `(?s)within 7\.81, .*Comes back 20 s after it dies<`, newWorld(t, "", metres, sheep).get(t, "/brain?name=sheep"))
}

type ownStyle struct{}

func (ownStyle) Define(r nodes.Registry) {
	inner, _ := threat.Standard("inner").Compile()
	npcai.Register(r, npcai.Brain{Name: "odd", Style: "own", NewMind: inner.NewMind})
}

func TestEveryStyleOfBrainHasAPage(t *testing.T) {
	const folder = "../../../../../definitions/roles"
	roles, err := rolefile.Load(os.DirFS(folder), rolefile.Options{})
	require.NoError(t, err)
	w := newWorld(t, folder, append(append(definitions.All(), ownStyle{}), roles.Definitions()...)...)
	for name, want := range map[string]string{
		"wolf":          "brains.go:.*Looks for prey among players within 500, at aggro level 50",
		"rabbit":        "Runs from players, and never fights",
		"utility_guard": "Behaviour evade",
		"barrow_king":   "Phase wights.*Begins once its health is below 0.7.*Every 20 s.*Summon 1 × barrow_wight",
		"archer":        "If Target.*Range 25.*Do Attack",
		"archer_json":   "archer_json.json:",
		"odd":           "Thinks by code of its own",
	} {
		assert.Regexp(t, "(?s)"+want, w.get(t, "/brain?name="+name))
	}
	assert.Contains(t, w.get(t, "/tree?name=barrow_king.duel"), `href="/brain?name=barrow_king"`)
	assert.Contains(t, w.get(t, links(w.get(t, "/brain?name=archer_json"), "place")[1]), `aria-current="true"`)
}
