//go:build unix

package main

import (
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/persist/record"
)

// stranger returns the address of a process that does not hold an owner.
func (f *fleet) stranger(owner events.Owner) string {
	status, err := f.operator.Status(f.Context())
	require.NoError(f, err)
	home := record.Partition{Count: partitions, Routed: true}.Home(owner)
	i := slices.IndexFunc(f.processes, func(s *testServer) bool { return !slices.Contains(heldBy(status, s), home) })
	return f.processes[i].HTTP
}

// submit posts a form, and returns the answer's text and where it leads.
func submit(t *testing.T, status int, address, form string) (text, location string) {
	t.Helper()
	response, err := http.Post(address, "application/x-www-form-urlencoded", strings.NewReader(form))
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, status, response.StatusCode, "%s", body)
	return string(body), response.Header.Get("Location")
}

var (
	siteLink  = regexp.MustCompile(`<a [^>]*href="(/[^"#]*)`)
	elementID = regexp.MustCompile(` id="[^"]*"`)
)

// crawl follows one link of each kind, which is its path with the names of its parameters, and
// returns the paths. No page may fail, in whole or in part.
func crawl(t *testing.T, site string, queue ...string) (paths []string) {
	seen := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		link, err := url.Parse(queue[0])
		require.NoError(t, err)
		kind := link.Path + "?" + strings.Join(slices.Sorted(maps.Keys(link.Query())), "&")
		if seen[kind] {
			continue
		}
		seen[kind], paths = true, append(paths, link.Path)
		text := page(t, site+queue[0])
		assert.NotRegexp(t, `class="problem"`, text, queue[0])
		ids := slices.Sorted(slices.Values(elementID.FindAllString(text, -1)))
		assert.Equal(t, slices.Compact(slices.Clone(ids)), ids, "the script finds elements by id, so %s must repeat none", queue[0])
		for _, match := range siteLink.FindAllStringSubmatch(text, -1) {
			queue = append(queue, html.UnescapeString(match[1]))
		}
	}
	return paths
}

func TestInspectorOnACluster(t *testing.T) {
	slow(t)
	t.Parallel()
	f, _ := smallFleet(t)
	f.grow()
	owners := oneInEach()
	shows := func(address string, parts ...string) {
		t.Helper()
		text := page(t, address)
		for _, part := range parts {
			assert.Contains(t, text, part, address)
		}
	}
	comesToShow := func(address, part string) {
		t.Helper()
		for began, poll := time.Now(), time.Tick(pollEvery); !strings.Contains(page(t, address), part); <-poll {
			require.Less(t, time.Since(began), waitLimit, "%s never showed %q", address, part)
		}
	}

	for _, owner := range owners {
		site, name := f.stranger(owner), string(owner)
		submit(t, http.StatusAccepted, site+"/send?owner="+name, `name=quest.accept&data={"quest":"rat_cellar"}`)
		submit(t, http.StatusAccepted, site+"/send?owner="+name, `name=tree.start&data={"tree":"wolf_hunt"}`)
		submit(t, http.StatusAccepted, site+"/repair?owner="+name, "action=complete&place=tree%3Dwolf_hunt%26node%3Dmeet&reason=ticket-17")
		refusal, _ := submit(t, http.StatusConflict, site+"/repair?owner="+name, "action=complete&place=tree%3Dwolf_hunt%26node%3Dmeet&reason=again")
		assert.Contains(t, refusal, "meet")
		f.sendEach(kills(owner, 2)...)
		f.settle()
		shows(site+"/owner?name="+name, "rat_cellar", "2 of 10")
		shows(site+"/history?name="+name, "ticket-17", "quest.accept")
		shows(site+"/repair?tree=wolf_hunt&name="+name, "2 of 10")
		shows(site+"/export?name="+name, "wolf_hunt")
	}

	f.sendEach(events.Event{Owner: "zone.forest", Name: "npc.spawn", Data: `{"npc":"greyback","brain":"wolf","pos":[0,0,0]}`})
	f.settle()
	site := f.stranger("zone.forest")
	shows(site+"/zones", "zone.forest")
	shows(site+"/zone?name=zone.forest&npc=greyback", "greyback")
	for _, owner := range owners {
		shows(site+"/players?q=player.", `?name=`+string(owner)+`"`)
		shows(site+"/owners?tree=wolf_hunt&node=hunt", ">"+string(owner)+"<")
	}
	submit(t, http.StatusAccepted, site+"/saves/save", "name=before-the-patch")
	for _, s := range f.processes {
		comesToShow(s.HTTP+"/saves", "/saves/download?name=before-the-patch")
	}

	paid := owners[0]
	f.sendEach(append(kills(paid, 8), events.Event{Owner: paid, Name: "talk", Data: `{"npc":"elder"}`})...)
	f.settle()
	shows(f.stranger(paid)+"/paid?name="+string(paid), "wolf_hunt", "gold")
	_, sandbox := submit(t, http.StatusAccepted, f.stranger(owners[1])+"/preview/open", "owner="+string(owners[1]))
	shows(f.stranger(owners[1])+sandbox, "A copy of", "rat_cellar")

	_, job := submit(t, http.StatusAccepted, site+"/bulk", "tree=rat_cellar&node=rats&action=complete-step&reason=incident-9")
	comesToShow(site+job, `<button class="primary">`)
	_, id, _ := strings.Cut(job, "?")
	submit(t, http.StatusAccepted, site+"/bulk/confirm", id)
	for _, owner := range owners {
		comesToShow(site+"/owners?tree=rat_cellar&node=report", ">"+string(owner)+"<")
	}

	for _, s := range f.processes {
		assert.Subset(t, crawl(t, s.HTTP, "/owner?name="+string(owners[1]), "/"), []string{
			"/", "/tree", "/brain", "/source", "/funnel", "/players", "/owners", "/bulk", "/owner", "/repair", "/history", "/paid",
			"/export", "/preview", "/zones", "/zone", "/saves", "/saves/download",
		})
	}
}
