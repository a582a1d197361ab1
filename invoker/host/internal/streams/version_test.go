package streams

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCheckVersion(t *testing.T) {
	for version, accepted := range map[string]bool{
		"2.9.25": false, "2.11.17": false, "2.12.0": false, "2.12.0-preview.2": false, "2.12.1-RC.5": false, "2.12": false, "nightly": false,
		"2.12.1": true, "2.12.1+build-7": true, "2.12.8-fips": true, "2.12.10": true, "2.14.0-RC.1": true, "3.0.0": true,
	} {
		assert.Equal(t, accepted, checkVersion("the server", version) == nil, version)
	}
}
