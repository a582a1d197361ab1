// Package census counts where the saved owners of a world are, and keeps a recent count for
// metrics.
package census
