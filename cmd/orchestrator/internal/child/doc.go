// Package child runs this same executable as another process, so that the demo
// and the tests can kill a real one.
package child
