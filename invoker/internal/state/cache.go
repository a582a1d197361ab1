package state

import (
	"slices"

	"github.com/throughline-engine/throughline/persist/record"
)

// CacheVar is the variable that holds the saved part of an owner's [Cache]. It follows from the
// rest of the owner, so it may be dropped at any time when the owner is not in memory.
const CacheVar = "$cache"

// A Cache is what an extension has worked out from one owner, to spare later steps that work.
// The type is an alias so that an extension can spell it without importing this package.
type Cache = interface {
	// Bytes estimates the memory that it takes.
	Bytes() int
}

// Cache returns nil if none has been set since the owner was loaded.
func (o *Owner) Cache() Cache {
	if o.Rare == nil {
		return nil
	}
	return o.Rare.cache
}

// SetCache returns by how much that has made the owner grow.
func (o *Owner) SetCache(c Cache) (grown int) {
	rare := o.EnsureRare()
	grown = c.Bytes() - rare.cacheBytes
	rare.cache, rare.cacheBytes = c, rare.cacheBytes+grown
	return grown
}

// A followerCache is a second [Cache], with its size when it was last set.
type followerCache struct {
	cache Cache
	bytes int
}

// FollowerCache returns nil if none has been set since the owner was loaded.
func (o *Owner) FollowerCache() Cache {
	if o.Rare == nil || o.Rare.follower == nil {
		return nil
	}
	return o.Rare.follower.cache
}

// SetFollowerCache returns by how much that has made the owner grow.
func (o *Owner) SetFollowerCache(c Cache) (grown int) {
	before := o.cacheBytes()
	o.EnsureRare().follower = &followerCache{c, c.Bytes()}
	return o.cacheBytes() - before
}

func (o *Owner) cacheBytes() int {
	switch {
	case o.Rare == nil:
		return 0
	case o.Rare.follower == nil:
		return o.Rare.cacheBytes
	}
	return o.Rare.cacheBytes + o.Rare.follower.bytes
}

// Blank reports whether the owner has neither a variable nor a run.
func (o *Owner) Blank() bool {
	if len(o.vars)+len(o.Aside()) > 0 || slices.ContainsFunc(o.Trees, func(in *Instance) bool { return !in.Ended() }) {
		return false
	}
	// Most split owners have a cache, which spares a search of their pages.
	return o.pages == nil || o.Var(CacheVar).IsNil() && !slices.ContainsFunc(o.pages.list, func(p page) bool {
		return slices.ContainsFunc(p.peek(), func(item record.PageItem) bool { return !item.Value.IsNil() })
	})
}

// WithoutCache returns a copy of the variables that lacks [CacheVar], if they have it.
func WithoutCache(vars Vars) Vars {
	isCache := func(v record.Var) bool { return v.Name == CacheVar }
	if !slices.ContainsFunc(vars, isCache) {
		return vars
	}
	return slices.DeleteFunc(slices.Clone(vars), isCache)
}
