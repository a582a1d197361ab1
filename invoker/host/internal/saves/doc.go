// Package saves makes, keeps and loads the named saves of a running world, and restores a backup
// into a data folder or a cluster.
package saves
