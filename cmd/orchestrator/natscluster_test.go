//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"
)

// clusterPassword is that of every user of a [natsCluster].
const clusterPassword = "secret"

// A natsCluster is three NATS servers, each a process that reads one configuration file.
type natsCluster struct {
	Peers [3]*testServer
	t     testing.TB
}

func servePeer(config string) {
	options, err := server.ProcessConfigFile(config)
	var peer *server.Server
	if err == nil {
		peer, err = server.NewServer(options)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	if peer.Start(); !peer.ReadyForConnections(waitLimit) {
		os.Exit(1)
	}
	fmt.Printf("ready nats=%s http=off\n", peer.ClientURL())
	select {}
}

// startCluster fills in the variables of a configuration file. The servers are named by their
// indexes, and come back on the same ports.
func startCluster(t testing.TB, config string) *natsCluster {
	c := &natsCluster{t: t}
	var ports [3][2]net.Listener
	shared := []string{}
	for _, user := range []string{"ROUTE", "ORCHESTRATOR", "OPERATOR", "GAME"} {
		shared = append(shared, user+"_PASSWORD="+clusterPassword)
	}
	for i := range ports {
		ports[i] = [2]net.Listener{busyPort(t), busyPort(t)}
		shared = append(shared, fmt.Sprintf(`NATS_ROUTE_%d="nats://route:%s@%s"`, i+1, clusterPassword, ports[i][1].Addr()))
	}
	for i, own := range ports {
		peer := &testServer{t: t, role: peerRole, Dir: t.TempDir(), args: func() []string { return []string{config} }}
		peer.Env = append([]string{
			"NATS_NAME=n" + strconv.Itoa(i), "NATS_STORE=" + strconv.Quote(peer.Dir),
			"NATS_LISTEN=" + own[0].Addr().String(), "NATS_ROUTE_LISTEN=" + own[1].Addr().String(),
		}, shared...)
		for _, port := range own {
			require.NoError(t, port.Close())
		}
		c.Peers[i] = peer.Start()
	}
	return c
}

// URL returns the addresses of all three servers, with a user's login.
func (c *natsCluster) URL(user string) string {
	var urls []string
	for _, peer := range c.Peers {
		urls = append(urls, withLogin(peer.NATS, user))
	}
	return strings.Join(urls, ",")
}

// withLogin puts a user of a [natsCluster] in a URL.
func withLogin(url, user string) string {
	return strings.Replace(url, "://", "://"+user+":"+clusterPassword+"@", 1)
}

// Leader returns the server that leads a stream.
func (c *natsCluster) Leader(stream string) (leader *testServer) {
	c.t.Helper()
	js := dial(c.t, c.URL("operator")).JS
	require.Eventually(c.t, func() bool {
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		s, err := js.Stream(ctx, stream)
		if err != nil {
			return false
		}
		index, err := strconv.Atoi(strings.TrimPrefix(s.CachedInfo().Cluster.Leader, "n"))
		leader = c.Peers[index]
		return err == nil
	}, waitLimit, 50*time.Millisecond)
	return leader
}

// A networkLink carries connections to a server, and can go dead as a network does: it closes
// nothing, and carries on when it is restored.
type networkLink struct {
	URL string
	// up is held by whoever has cut it.
	up sync.RWMutex
}

// newLink listens on a free port until the test ends.
func newLink(t testing.TB, to *testServer) *networkLink {
	listener := busyPort(t)
	l := &networkLink{URL: "nats://" + listener.Addr().String()}
	carry := func(to, from net.Conn) {
		_, _ = io.Copy(gate{to, l}, from) // either end may be killed
		_ = to.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", strings.TrimPrefix(to.NATS, "nats://")); err == nil {
				go carry(near, far)
				go carry(far, near)
			}
		}
	}()
	return l
}

// Cut holds up all traffic until restore is called.
func (l *networkLink) Cut() (restore func()) {
	l.up.Lock()
	return sync.OnceFunc(l.up.Unlock)
}

type gate struct {
	io.Writer
	link *networkLink
}

func (g gate) Write(p []byte) (int, error) {
	g.link.up.RLock()
	g.link.up.RUnlock() //nolint:staticcheck // it only waits, since a write may block for ever
	return g.Writer.Write(p)
}
