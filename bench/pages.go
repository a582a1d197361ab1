package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"time"
)

// pages times the inspector's pages, the first of which starts a count of all owners.
func (b *bench) pages() {
	saved, active := b.size(1_000_000), b.size(20_000)
	p := b.work.serve(b.work.seeded(wolfHunt, saved), "--http", "127.0.0.1:0")
	defer p.kill()
	publishAll(p.js, active, wolfHunt.play)
	p.awaitCaughtUp()
	p.checkRewards(active)
	site := regexp.MustCompile(`http://\S+`).FindString(p.ready)
	b.repeat(fmt.Sprintf("The inspector's pages, with %s saved owners", count(saved)), func(t *table) {
		for _, path := range []string{"/", "/tree?name=wolf_hunt", "/owner?name=" + string(player(1)), "/saves", "/metrics"} {
			t.add(path+", ms", milliseconds(fetch(site+path)))
		}
		time.Sleep(b.duration(time.Second))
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
