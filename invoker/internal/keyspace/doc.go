// Package keyspace presents a saved world as sorted keys and values: those in a [Source],
// under the changes that have not yet been flushed to it.
package keyspace
