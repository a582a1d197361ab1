package main

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/persist/record"
)

// A cluster is three NATS servers and three orchestrators, each a process.
type cluster struct {
	peers, members []*process
	partitions     int
}

// runPeer runs one server of a cluster. Its arguments are its folder, its index and all the routes.
func runPeer(args []string) {
	routes := server.RoutesFromStr(strings.Join(args[2:], ","))
	own := routes[must(strconv.Atoi(args[1]))]
	s := must(server.NewServer(&server.Options{
		ServerName: args[1], Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: args[0], Routes: routes,
		Cluster: server.ClusterOpts{Name: "bench", Host: own.Hostname(), Port: must(strconv.Atoi(own.Port()))},
	}))
	if s.Start(); s.ReadyForConnections(time.Minute) {
		fmt.Println("ready", s.ClientURL())
		select {}
	}
}

// startCluster restores a backup, if one is named, and returns once the partitions are evenly spread.
func (w *workspace) startCluster(partitions int, backup string) *cluster {
	f := &cluster{partitions: partitions}
	var routes []string
	for range 3 {
		free := must(net.Listen("tcp", "127.0.0.1:0"))
		routes = append(routes, "nats://"+free.Addr().String())
		check(free.Close())
	}
	for i := range routes {
		f.peers = append(f.peers, w.start("peer", append([]string{w.scratch(), strconv.Itoa(i)}, routes...)...))
	}
	if backup != "" {
		nats := natsbus.ClientConfig{URL: f.peers[0].conn.ConnectedUrl()}
		check(host.ClusterRestore{NATS: nats, Partitions: partitions, Backup: backup}.Run(context.Background()))
	}
	for _, peer := range f.peers {
		f.members = append(f.members, w.start("orchestrator",
			"serve", "--data", w.scratch(), "--http", "off", "--nats", peer.conn.ConnectedUrl(), "--partitions", strconv.Itoa(partitions)))
	}
	until("even shares", func() bool {
		return f.game().status().Ready && !slices.ContainsFunc(f.members, func(p *process) bool { return len(f.heldBy(p)) != partitions/3 })
	})
	return f
}

// game returns a process whose connection outlives the orchestrators.
func (f *cluster) game() *process { return f.peers[0] }

func (f *cluster) heldBy(p *process) (held []int) {
	for i, partition := range f.game().status().Partitions {
		if strings.Contains(partition.Process, fmt.Sprintf(":%d:", p.cmd.Process.Pid)) {
			held = append(held, i)
		}
	}
	return held
}

func (f *cluster) kill() {
	for _, p := range slices.Concat(f.members, f.peers) {
		p.kill()
	}
}

func (b *bench) cluster() {
	players := b.size(20_000)
	b.repeat(fmt.Sprintf("Live wolf hunts by %s players: three servers and three processes, and one process", count(players)), func(t *table) {
		f := b.work.startCluster(3, "")
		shared := f.game().liveHunts(players)
		f.kill()
		t.compare("cluster, events/s", shared, "one process, events/s", b.work.liveRate(players), "ratio")
	})
}

// failover ends one process in mid-play, and finds the slowest reward in its partitions and
// in the others.
func (b *bench) failover() {
	const perSecond, partitions, faultAfter = 1000, 6, 5 * time.Second
	saved := b.size(100_000)
	backup := b.work.backup(festival, saved)
	b.repeat(fmt.Sprintf("Losing one process of three, at %s events/s with %s saved owners", count(perSecond), count(saved)), func(t *table) {
		measure := func(name, target string, players int, end func(*process)) {
			f := b.work.startCluster(partitions, backup)
			defer f.kill()
			lost, ended := f.heldBy(f.members[2]), make(chan struct{})
			time.AfterFunc(b.duration(faultAfter), func() {
				defer close(ended)
				end(f.members[2])
			})
			var moved, others []float64
			for owner, delay := range f.game().pacedHunts(b.size(players), perSecond) {
				if slices.Contains(lost, record.Partition{Count: partitions, Routed: true}.Home(owner)) {
					moved = append(moved, delay)
				} else {
					others = append(others, delay)
				}
			}
			<-ended
			t.add(name+": slowest reward in its partitions, ms "+target, slices.Max(append(moved, 0)))
			t.add(name+": slowest in the others, ms", slices.Max(append(others, 0)))
			t.add(name+": median in the others, ms", quantile(append(others, 0), 0.5))
		}
		measure("kill", "(10,000)", 1000, (*process).kill)
		measure("stop", "(1,000)", 500, (*process).stop)
	})
}
