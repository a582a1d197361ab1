package membership

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOneLiveMemberStandsInForAMissingHolder(t *testing.T) {
	at := func(ms int) time.Time { return time.UnixMilli(int64(ms)) }
	var heard spans
	for ms := 0; ms <= 2500; ms += 250 {
		if ms <= 500 { // It is then killed.
			heard.note(Member{ID: "b", StandsIn: true, Holds: map[int]Hold{0: {}}}, at(ms))
		}
		heard.note(Member{ID: "a-older-release", Holds: map[int]Hold{1: {}}}, at(ms))
		heard.note(Member{ID: "c", StandsIn: true, Leaving: true}, at(ms))
		heard.note(Member{ID: "d", StandsIn: true}, at(ms))
		heard.note(Member{ID: "e", StandsIn: true, Holds: map[int]Hold{0: {Silent: ms < 1500}}}, at(ms))
	}
	assert.Empty(t, heard.standIn(0, at(400)), "the holder was heard afterwards")
	assert.Equal(t, "d", heard.standIn(0, at(600)))
	assert.Equal(t, "d", heard.standIn(0, at(1400)), "the successor had the lease, but did not yet answer")
	assert.Empty(t, heard.standIn(0, at(1600)))
	assert.Empty(t, heard.standIn(1, at(600)))
}
