// Package yarn compiles Yarn Spinner 3 scripts to dialogs.
//
// [Load] makes one [dialog.Dialog] of each node or node group, so a Yarn conversation is saved,
// patched, explored and inspected like any other. [Function] and [Command] give scripts the
// studio's own Go code, and [Tag] writes the ids of lines into the scripts.
package yarn
