package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
)

// profileVariable names the file to which a measured process writes its CPU profile.
const profileVariable = "THROUGHLINE_BENCH_PROFILE"

// profile runs in the measured process, from its start until endProfile.
func profile() {
	path := os.Getenv(profileVariable)
	if path == "" {
		return
	}
	end := make(chan os.Signal, 1)
	signal.Notify(end, syscall.SIGUSR1)
	check(pprof.StartCPUProfile(must(os.Create(path))))
	go func() {
		<-end
		pprof.StopCPUProfile()
		fmt.Println("profiled")
	}()
}

func (p *process) endProfile() {
	if p.profiled {
		check(p.cmd.Process.Signal(syscall.SIGUSR1))
		p.line()
	}
}
