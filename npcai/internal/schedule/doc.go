// Package schedule orders the turns of a large crowd by time.
package schedule
