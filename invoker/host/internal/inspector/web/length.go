package web

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Length writes a duration in its two largest units, as in "2h 5m". countdown.js does the same.
func Length(d time.Duration) string {
	s := int64(max(0, d.Round(time.Second)) / time.Second)
	pair := func(large int64, largeUnit string, small int64, smallUnit string) string {
		if small == 0 {
			return fmt.Sprint(large, largeUnit)
		}
		return fmt.Sprintf("%d%s %d%s", large, largeUnit, small, smallUnit)
	}
	switch {
	case s >= 86400:
		return pair(s/86400, "d", s%86400/3600, "h")
	case s >= 3600:
		return pair(s/3600, "h", s%3600/60, "m")
	case s >= 60:
		return pair(s/60, "m", s%60, "s")
	}
	return fmt.Sprint(s, "s")
}

// leadingDays takes five digits at most, since more would overflow a duration.
var leadingDays = regexp.MustCompile(`^(\d{1,5})d`)

// ParseLength reads what [Length] writes, and any Go duration that is not negative.
func ParseLength(text string) (time.Duration, error) {
	rest, days := strings.ToLower(strings.ReplaceAll(text, " ", "")), 0
	if match := leadingDays.FindStringSubmatch(rest); match != nil {
		days, _ = strconv.Atoi(match[1]) // They are digits.
		rest = cmp.Or(rest[len(match[0]):], "0")
	}
	d, err := time.ParseDuration(rest)
	if total := time.Duration(days)*24*time.Hour + d; err == nil && d >= 0 && total >= d {
		return total, nil
	}
	return 0, BadRequest(fmt.Errorf("%.64q is not a length of time: want zero or more, such as 90s, 2h 30m or 7d", text))
}
