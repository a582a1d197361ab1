// Package spatial finds the things that are within a distance of a point.
package spatial
