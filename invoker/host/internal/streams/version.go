package streams

import (
	"fmt"
	"slices"
	"strings"
)

// minVersion is the oldest server that takes our atomic batches: 2.12.0 refuses any that has
// message ids. .ci/run reads this line, and runs the end-to-end tests on that version.
const minVersion = "2.12.1"

// leaderVersionKey is where the server that leads a stream puts its version in the stream's metadata.
const leaderVersionKey = "_nats.ver"

// checkVersion refuses a server that is older than minVersion.
func checkVersion(server, version string) error {
	if slices.Compare(rank(version), rank(minVersion)) < 0 {
		return unusable("%s is version %.32q, and %s or newer is needed", server, version, minVersion)
	}
	return nil
}

// rank orders versions. A pre-release comes before its release, and nonsense before all.
func rank(version string) []int {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return nil
	}
	if release, _, _ := strings.Cut(version, "+"); strings.Contains(release, "-") {
		return []int{major, minor, patch, 0}
	}
	return []int{major, minor, patch, 1}
}
