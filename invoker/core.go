package invoker

import "github.com/throughline-engine/throughline/invoker/internal/inside"

// core is an Invoker with the methods that are no part of the public API.
type core struct{ *Invoker }

func init() { inside.Of = func(inv any) inside.Core { return core{inv.(*Invoker)} } }
