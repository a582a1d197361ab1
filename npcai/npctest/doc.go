// Package npctest plays a zone in a test, with a fake clock and no NATS. The test
// stands in for the game: it places entities, sends events, passes time and reads
// intents. Or it leaves that to a [Game], which moves bodies and lands hits.
//
// After every step the zone is also checked in two ways. A twin, which is a second
// run that is saved and restored each time, must send the same intents and commands.
// That catches a mind that keeps something in an unexported field. And what a crash would
// leave must list the same states, targets and threats, which catches a missing Touch.
package npctest
