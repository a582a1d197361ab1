package backend

import "time"

const (
	// MaxPartitions stays within the atomic batches that a stream takes at once.
	MaxPartitions = 32
	// Coordinator is the partition whose holder does what a world needs done once.
	Coordinator = 0

	// RetryWait is the pause before the bus is tried again.
	RetryWait = 200 * time.Millisecond
	// StartWait is how long the bus may take to answer at start-up. Once it has, it is waited for without end.
	StartWait = 10 * time.Second
	// DrainWait is how long a partition that is stopping goes on publishing.
	DrainWait = 3 * time.Second
)
