package streams

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// minVersion is the oldest server that takes our atomic batches: 2.12.0 refuses any that has
// message ids. .ci/oldest-nats reads this line, and runs the end-to-end tests on that version.
const minVersion = "2.12.1"

// checkLeader checks the server that leads a stream, which may be older than the one that this
// process is connected to. It adds its version to the metadata. A follower's cannot be asked for.
func checkLeader(info *jetstream.StreamInfo) error {
	return checkVersion("the server that leads stream "+info.Config.Name, info.Config.Metadata["_nats.ver"])
}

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
