// Package dialog builds conversations out of nodes.
//
// A dialog, made by [New], is a tree whose steps are lines, which a [Speaker]
// says or asks, mixed with any other nodes. The game opens it with dialog.start
// and answers each dialog.prompt with dialog.choose. An owner has one
// conversation at a time, and it resumes at its prompt after a disconnect or a
// restart. A [Jump] or a [Detour] takes it through several dialogs, and a [Group]
// varies what is said. The words come from translators' files, through [Texts].
package dialog
