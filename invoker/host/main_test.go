package host_test

import (
	"flag"
	"log"
	"runtime"
	"strconv"
	"testing"
)

// TestMain runs more tests at once than there are cores, because most of them wait for NATS or a timer.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(6, runtime.GOMAXPROCS(0)))); err != nil {
		log.Fatal(err)
	}
	m.Run()
}
