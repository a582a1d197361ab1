package conformance

import (
	"bytes"
	"net"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// An action is what the proxy does to the connection on which it sees a trap's text.
type action int

const (
	// dropRequest closes it before the text reaches the orchestrator.
	dropRequest action = iota
	// withholdAnswers passes the request on, and from then on nothing back.
	withholdAnswers
	// dropAnswer closes it before the text reaches the game. It is the only action on what the orchestrator sends.
	dropAnswer
	// answerInstead sends the trap's other text to the game, and closes the connection.
	answerInstead
	// rewrite puts the trap's other text, which is as long, in place of the text.
	rewrite
)

// A trap acts once.
type trap struct {
	action      action
	text, other string
}

// A proxy stands between the game and the orchestrator. It works on bytes, so it serves for HTTP and NATS alike.
type proxy struct {
	address string

	mu sync.Mutex
	// target is empty while the network is down.
	target string
	links  map[*link]bool
	trap   *trap
}

type link struct {
	game, orchestrator net.Conn
	withholding        bool
}

func (l *link) close() {
	l.game.Close()
	l.orchestrator.Close()
}

func newProxy(t *testing.T) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &proxy{address: listener.Addr().String(), links: map[*link]bool{}}
	t.Cleanup(func() {
		listener.Close()
		p.route("")
	})
	go func() {
		for game, err := listener.Accept(); err == nil; game, err = listener.Accept() {
			p.connect(game)
		}
	}()
	return p
}

// route drops every connection, and passes later ones to target. With none, it drops those too.
func (p *proxy) route(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
	for l := range p.links {
		l.close()
	}
	clear(p.links)
}

func (p *proxy) set(t trap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &t
}

// sprung reports whether the last trap has acted.
func (p *proxy) sprung() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.trap == nil
}

func (p *proxy) connect(game net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.target == "" {
		game.Close()
		return
	}
	orchestrator, err := net.Dial("tcp", p.target)
	if err != nil {
		game.Close()
		return
	}
	l := &link{game: game, orchestrator: orchestrator}
	p.links[l] = true
	go p.copy(l, game, orchestrator)
	go p.copy(l, orchestrator, game)
}

func (p *proxy) copy(l *link, from, to net.Conn) {
	defer l.close()
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		passed, open := p.filter(l, from == l.orchestrator, buffer[:n])
		if _, err := to.Write(passed); err != nil || !open {
			return
		}
	}
}

// filter looks at one read at a time. Traps are set on small messages, which loopback does not split.
func (p *proxy) filter(l *link, isAnswer bool, data []byte) (passed []byte, open bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.trap
	switch {
	case isAnswer && l.withholding:
		return nil, true
	case t == nil || isAnswer != (t.action == dropAnswer) || !bytes.Contains(data, []byte(t.text)):
		return data, true
	}
	p.trap = nil
	switch t.action {
	case withholdAnswers:
		l.withholding = true
		return data, true
	case rewrite:
		return bytes.Replace(data, []byte(t.text), []byte(t.other), 1), true
	case answerInstead:
		_, _ = l.game.Write([]byte(t.other)) // If the game has gone, it retries all the same.
	}
	return nil, false
}
