package conformance

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// withFault returns the driver's obey, changed to act as a client with that fault would.
func withFault(d *driver, fault string) func(line string) error {
	editing := func(pattern, replacement string) func(string) error {
		re := regexp.MustCompile(pattern)
		return func(line string) error { return d.obey(re.ReplaceAllString(line, replacement)) }
	}
	handling := func(handle func(events.Command) error) func(string) error {
		return func(line string) error {
			if line != "tick" {
				return d.obey(line)
			}
			d.tick(handle)
			return nil
		}
	}
	switch first := true; fault {
	case "":
		return d.obey
	case "rounds integers":
		return editing("9007199254740993", "9007199254740992")
	case "forgets its position":
		return editing(`"position":"[^"]*"`, `"position":"0-0-0"`)
	case "forgets its outbox":
		return editing(`"outbox":`, `"ignored":`)
	case "does not hold":
		return editing(gameToken+" 1", gameToken+" 0")
	case "reuses ids":
		return func(line string) error {
			if rest, ok := strings.CutPrefix(line, "send - "); ok && first {
				line, first = "send first "+rest, false
			}
			return d.obey(line)
		}
	case "omits move ids":
		return func(line string) error {
			clear(d.moves)
			return d.obey(line)
		}
	case "calls back anywhere":
		return func(line string) error {
			if strings.HasPrefix(line, "query") {
				fmt.Println("answer {}")
			}
			return d.obey(line)
		}
	case "skips a failure":
		return handling(func(cmd events.Command) error {
			report(d.handle(cmd))
			return nil
		})
	case "answers twice":
		return handling(func(cmd events.Command) error {
			if !cmd.Request {
				return d.handle(cmd)
			}
			fmt.Println("command", cmd.Owner, cmd.Name, cmd.Data)
			return d.game.Send(cmd.Owner, events.Reply, events.Data{"to": cmd.ID, "ok": true, "data": cmd.Data.Value()})
		})
	}
	panic("unknown fault " + fault)
}
