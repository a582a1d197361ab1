package dialog_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/throughline-engine/throughline/events"
)

func TestATextShowsEveryDigit(t *testing.T) {
	for _, id := range []uint64{76561198000000001, 14000000000000000000, 14000000000000000001} {
		line := speaker("en.json", `{"inn.a": "{{.id}}"}`).Says("a").Args(events.Data{"id": id})
		assert.Equal(t, fmt.Sprint(id), spoken(t, line, "en"))
	}
}
