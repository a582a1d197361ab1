package route

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRegisterRefusesARequestThatIsNoStruct(t *testing.T) {
	assert.PanicsWithValue(t, `route: the request of "await" is uint64: want a struct`, func() {
		Register[uint64, struct{}](&Router{}, "await", nil)
	})
}
