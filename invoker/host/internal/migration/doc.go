// Package migration patches every saved owner to today's definitions, and reports what became of them.
package migration
