// Package patch decides what becomes of saves when the definitions have changed.
//
// [Open] compares the definitions with the revisions that have run in a world, and refuses those
// that could pay a reward twice. [Patcher.Rebuild] takes one owner's saves through their
// migrations, and gives each a [Plan]: carry on from a [Placement], retire, or be set aside.
// No node is called here. Package exec carries the plans out.
package patch
