// Package rolefile loads instruction-list brains from designers' JSON files.
//
// [Load] reads a folder of roles, templates and components, resolves every
// reference, parameter and expression, and returns the same [instruction.Role]
// values that Go code builds. Nothing of a file is left to interpret in play.
// The format is described in docs/role-files.md.
package rolefile
