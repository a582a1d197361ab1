package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// healthCommand asks /readyz, for images that have no curl.
type healthCommand struct {
	HTTP    string        `name:"http" default:"127.0.0.1:8080" help:"The address that serve was given."`
	Timeout time.Duration `default:"5s" help:"How long to wait for an answer."`
}

func (c *healthCommand) Validate() error {
	if _, _, err := net.SplitHostPort(c.HTTP); err != nil {
		return errors.New("--http must be the host:port at which serve listens")
	}
	return nil
}

func (c *healthCommand) Run(ctx context.Context, con console) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.HTTP+"/readyz", nil)
	if err != nil {
		return fmt.Errorf("ask %s: %w", c.HTTP, err)
	}
	// The default transport would send a request for 0.0.0.0 to the environment's proxy.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: c.Timeout}
	answer, err := client.Do(request)
	if err != nil {
		return unfinished(ctx, fmt.Errorf("not ready: %w", err))
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		cause, _ := io.ReadAll(io.LimitReader(answer.Body, 1<<10)) // The status is the error, with or without it.
		return fmt.Errorf("not ready: %s: %s", answer.Status, strings.TrimSpace(string(cause)))
	}
	return con.printf("ready")
}

// notifySystemd tells systemd, if it started this process, that the start is over and when ctx
// ends. Until then it answers the watchdog unless the process is stuck. The caller must call stop.
func notifySystemd(ctx context.Context, log *slog.Logger, stuck func() bool) (stop func()) {
	notify := func(state string) {
		if _, err := daemon.SdNotify(false, state); err != nil {
			log.Warn("cannot notify systemd", "error", err)
		}
	}
	notify(daemon.SdNotifyReady)
	limit, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		log.Warn("cannot answer systemd's watchdog", "error", err)
	}

	ctx, cancel := context.WithCancel(ctx)
	var notifying sync.WaitGroup
	notifying.Go(func() {
		// Several turns in each period keep a brief lapse from counting. With no watchdog there are none.
		for turns := time.Tick(limit / 8); ; {
			select {
			case <-turns:
				if !stuck() {
					notify(daemon.SdNotifyWatchdog)
				}
			case <-ctx.Done():
				notify(daemon.SdNotifyStopping)
				return
			}
		}
	})
	return func() { cancel(); notifying.Wait() }
}
