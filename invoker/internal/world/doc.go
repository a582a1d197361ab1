// Package world holds the owners of one world, or of one partition of it, and decides which
// step runs next. Package exec runs the steps.
//
// The methods of [World] are its entry points, and the work is done by its parts. The loader
// brings owners into the ownerCache. The scheduler takes them their events, and whatever the
// timerIndex, the broadcastQueue and the messageQueue hold for them. The presenceTable keeps
// play time, and the residentList the owners that think. Tools read the definitions in a
// World's Env, and observe steps through its Runner.
package world
