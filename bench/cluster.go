package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/throughline-engine/throughline/events"
	"github.com/throughline-engine/throughline/events/natsbus"
	"github.com/throughline-engine/throughline/invoker/host"
	"github.com/throughline-engine/throughline/persist/record"
)

// A cluster is three NATS servers and three orchestrators, each a process.
type cluster struct {
	peers, members []*process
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

// startPeers returns a cluster that has only its NATS servers.
func (w *workspace) startPeers() *cluster {
	f := &cluster{}
	var routes []string
	for range 3 {
		free := must(net.Listen("tcp", "127.0.0.1:0"))
		routes = append(routes, "nats://"+free.Addr().String())
		check(free.Close())
	}
	for i := range routes {
		f.peers = append(f.peers, w.start("peer", append([]string{w.scratch(), strconv.Itoa(i)}, routes...)...))
		w.setProfileAside(f.peers[i])
	}
	return f
}

// startCluster restores a backup, if one is named, and returns once the partitions are evenly spread.
func (w *workspace) startCluster(partitions int, backup string) *cluster {
	f := w.startPeers()
	if backup != "" {
		nats := natsbus.ClientConfig{URL: f.peers[0].conn.ConnectedUrl()}
		check(host.ClusterRestore{NATS: nats, Partitions: partitions, Backup: backup}.Run(context.Background()))
	}
	for i, peer := range f.peers {
		f.members = append(f.members, w.start("orchestrator",
			"serve", "--data", w.scratch(), "--http", "off", "--nats", peer.conn.ConnectedUrl(), "--partitions", strconv.Itoa(partitions)))
		w.setProfileAside(f.members[i])
	}
	until("even shares", func() bool {
		return f.game().status().Ready && !slices.ContainsFunc(f.members, func(p *process) bool { return len(f.heldBy(p)) < partitions/3 })
	})
	return f
}

// game returns a process whose connection outlives the orchestrators.
func (f *cluster) game() *process { return f.peers[0] }

// placeLeaders has the game's server lead the event stream, and the relay's lead the command stream.
// NATS would choose at random, and two clusters would then differ in how far each message travels.
func (f *cluster) placeLeaders() {
	game := f.game()
	for i, name := range []string{world.EventStream(), world.CommandStream()} {
		until("the leader of "+name, func() bool {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			stream, err := game.js.Stream(ctx, name)
			if err != nil {
				return false
			}
			leader := stream.CachedInfo().Cluster.Leader
			if leader != "" && leader != strconv.Itoa(i) {
				request := fmt.Appendf(nil, `{"placement":{"preferred":"%d"}}`, i)
				_, _ = game.conn.RequestWithContext(ctx, fmt.Sprintf(server.JSApiStreamLeaderStepDownT, name), request) // The next poll tells.
			}
			return leader == strconv.Itoa(i)
		})
	}
}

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

// setProfileAside keeps the next process of the same role from writing over a profile.
func (w *workspace) setProfileAside(p *process) {
	if path := p.profile; path != "" {
		p.profile = filepath.Join(w.profiles, fmt.Sprint(p.cmd.Process.Pid, ".pprof"))
		check(os.Rename(path, p.profile))
	}
}

// endProfiles gives the profiles of a cluster's processes names that the next cluster will not write over.
func (w *workspace) endProfiles(f *cluster, name string) {
	for i, p := range slices.Concat(f.peers, f.members) {
		if path := p.profile; path != "" {
			p.endProfile()
			check(os.Rename(path, filepath.Join(w.profiles, fmt.Sprintf("cluster-%s-%d.pprof", name, i))))
		}
	}
}

// processorTime returns what the orchestrators have used so far, and what the NATS servers have.
func (f *cluster) processorTime() (members, peers time.Duration) {
	for i := range f.members {
		members, peers = members+f.members[i].processorTime(), peers+f.peers[i].processorTime()
	}
	return members, peers
}

// cluster gives the same hunts to a relay, and to three processes that share 1, 3 and 12 partitions.
func (b *bench) cluster() {
	players, swapped := b.size(10_000), false
	b.repeat(fmt.Sprintf("Live wolf hunts by %s players, on three NATS servers", count(players)), func(t *table) {
		var ours, relay, ingest, unlimited float64
		inTurn(swapped,
			func() { _, _, ours = b.work.clusterCost(3, players) },
			func() { relay, ingest, unlimited = b.work.clusterRelayRate(players) })
		t.compare("3 partitions, events/s", ours, "stateless relay, events/s", relay, "ratio (target 0.6 or more)")
		t.add("the event stream with no reader, events/s", ingest)
		t.add("the same with no limit on its size, events/s", unlimited)

		var one, natsOne, rateOne, twelve, natsTwelve, rateTwelve float64
		inTurn(swapped,
			func() { one, natsOne, rateOne = b.work.clusterCost(1, players) },
			func() { twelve, natsTwelve, rateTwelve = b.work.clusterCost(12, players) })
		swapped = !swapped
		t.compare("orchestrators with 12 partitions, µs for each event", twelve, "orchestrators with 1, µs", one, "ratio (target 1.3 or less)")
		t.compare("NATS servers with 12 partitions, µs for each event", natsTwelve, "NATS servers with 1, µs", natsOne, "ratio for NATS")
		t.compare("12 partitions, events/s", rateTwelve, "1 partition, events/s", rateOne, "ratio of those rates")
	})
}

// inTurn takes two measures. Runs swap their order, so that a drift in the machine's speed favours neither.
func inTurn(swapped bool, first, second func()) {
	if swapped {
		first, second = second, first
	}
	first()
	second()
}

// clusterRelayRate returns the events a second of live hunts through a relay. It then publishes them
// with no reader, first to the same event stream and then to one with no limit on its size.
func (w *workspace) clusterRelayRate(players int) (relayed, stored, unlimited float64) {
	f, hunt := w.startPeers(), wolfHunt.whole()
	defer f.kill()
	game := f.game()
	set := func(name, class string, maxBytes int64) {
		until("JetStream", func() bool {
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			defer cancel()
			_, err := game.js.CreateOrUpdateStream(ctx, jetstream.StreamConfig{
				Name: name, Subjects: []string{string(world) + class}, Replicas: 3, Discard: jetstream.DiscardNew, MaxBytes: maxBytes,
			})
			return err == nil
		})
	}
	// These are the limits that serve sets by default. One costs a replicated stream time for each message.
	set(world.EventStream(), ".event.>", 4<<30)
	set(world.CommandStream(), ".command.>", -1)
	f.placeLeaders()
	relay := w.start("cluster-relay", f.peers[1].conn.ConnectedUrl(), strconv.Itoa(players))
	f.members = append(f.members, relay)
	relayed = rate(players*len(hunt), game.playUntilPaid(players, hunt))
	relay.line()
	w.endProfiles(f, "relay")
	game.checkRewards(players, 1)
	relay.kill()

	ingest := func() float64 {
		began := time.Now()
		publishWithIDs(game.js, players, hunt)
		return rate(players*len(hunt), time.Since(began))
	}
	stored = ingest()
	set(world.EventStream(), ".event.>", -1)
	return relayed, stored, ingest()
}

// clusterRelay is [relay] for live hunts. Its arguments are a server's URL and the count of players.
func clusterRelay(args []string) {
	js := must(jetstream.New(must(natsbus.Connect(natsbus.ClientConfig{URL: args[0]}))))
	relayFrom(js, args[0], must(strconv.Atoi(args[1])), wolfHunt.wholeAnswers())
}

// clusterCost returns the microseconds of processor time that the orchestrators and the NATS servers
// spend on each event of live hunts, and the events a second.
func (w *workspace) clusterCost(partitions, players int) (members, peers, perSecond float64) {
	f, hunt := w.startCluster(partitions, ""), wolfHunt.whole()
	defer f.kill()
	game, total := f.game(), players*len(hunt)
	f.placeLeaders()
	game.awaitCaughtUp()
	membersBefore, peersBefore := f.processorTime()
	took := game.playUntilPaid(players, hunt)
	membersAfter, peersAfter := f.processorTime()
	w.endProfiles(f, strconv.Itoa(partitions))
	game.awaitCaughtUp()
	game.checkRewards(players, 1)
	each := 1000 / float64(total)
	return milliseconds(membersAfter-membersBefore) * each, milliseconds(peersAfter-peersBefore) * each, rate(total, took)
}

// playUntilPaid returns the time from the first event to the last reward, which follows the last event.
func (p *process) playUntilPaid(players int, hunt []events.Event) time.Duration {
	rewards := must(p.conn.SubscribeSync(world.CommandSubject("*.*", events.RewardGrant)))
	began := time.Now()
	publishWithIDs(p.js, players, hunt)
	for range players {
		must(rewards.NextMsg(waitLimit))
	}
	return time.Since(began)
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
