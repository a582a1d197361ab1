// Package compat holds only tests. They open what each released commit stored, through the
// public API alone. testdata/README.md describes the fixtures.
package compat
