package host

import (
	"runtime"
	"sync"
)

// OnAllCores is the Parallel that a host gives its Invoker, and that a game which embeds one may too.
// It calls work on a goroutine for each core that Go may use, up to most, and waits for them all.
func OnAllCores(most int, work func()) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	for range min(most, runtime.GOMAXPROCS(0)) - 1 {
		helpers.Go(work)
	}
	work()
}
