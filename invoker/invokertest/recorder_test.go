package invokertest_test

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// A recorder is a test whose failures are kept to be looked at.
type recorder struct {
	testing.TB
	failures []string
	cleanups []func()
}

func (r *recorder) Error(args ...any) { r.failures = append(r.failures, fmt.Sprint(args...)) }
func (r *recorder) Fatal(args ...any) { r.Error(args...); runtime.Goexit() }
func (r *recorder) Cleanup(f func())  { r.cleanups = append(r.cleanups, f) }

// failures runs a test to its end, and returns all that it reported.
func failures(t *testing.T, test func(testing.TB)) string {
	r := &recorder{TB: t}
	done := make(chan struct{})
	go func() {
		defer close(done)
		test(r)
	}()
	<-done
	for _, cleanUp := range slices.Backward(r.cleanups) {
		cleanUp()
	}
	return strings.Join(r.failures, "\n")
}
