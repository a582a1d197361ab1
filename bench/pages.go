package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"time"
)

// timedPages have a name for the report, and a path. Each has as much to show in the small world
// as in the large one.
var timedPages = [][2]string{
	{"overview", "/"},
	{"definition", "/tree?name=wolf_hunt"},
	{"funnel", "/funnel?name=wolf_hunt"},
	{"owners in a tree", "/owners?tree=wolf_hunt"},
	{"owners who completed", "/owners?tree=wolf_hunt&status=completed"},
	{"search, many matches", "/players?q=1"},
	{"search, no match", "/players?q=nobody"},
	{"owner", "/owner?name=" + string(player(1))},
	{"history", "/history?name=" + string(player(1))},
	{"paid", "/paid?name=" + string(player(1))},
	{"preview", "/preview"},
	{"zones", "/zones"},
	{"saves", "/saves"},
}

// pages asks two worlds by turns for each of the inspector's pages. The same number have played in both.
func (b *bench) pages() {
	const requests = 21
	large, small, active := b.size(1_000_000), b.size(100_000), b.size(20_000)
	var sites [2]string
	for i, saved := range []int{large, small} {
		p := b.work.serve(b.work.seeded(wolfHunt, saved), "--http", "127.0.0.1:0")
		defer p.kill()
		publishAll(p.js, active, wolfHunt.play)
		p.awaitCaughtUp()
		p.checkRewards(active, 1)
		sites[i] = regexp.MustCompile(`http://\S+`).FindString(p.ready)
	}
	// The check of every record, once after start-up, must be over first.
	time.Sleep(b.duration(20 * time.Second))
	b.repeat(fmt.Sprintf("The inspector's pages among %s owners, and among %s (target: ratios of 1)", count(large), count(small)), func(t *table) {
		for _, page := range timedPages {
			var times [2][]float64
			for turn := range 2 * requests {
				times[turn%2] = append(times[turn%2], milliseconds(fetch(sites[turn%2]+page[1])))
			}
			t.compare(page[0]+": large, ms", quantile(times[0], 0.5), page[0]+": small, ms", quantile(times[1], 0.5), page[0]+": ratio")
		}
	})
}

func fetch(url string) time.Duration {
	began := time.Now()
	response, err := http.Get(url)
	check(err)
	defer response.Body.Close()
	if must(io.Copy(io.Discard, response.Body)); response.StatusCode != http.StatusOK {
		panic(url + ": " + response.Status)
	}
	return time.Since(began)
}
