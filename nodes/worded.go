package nodes

// Worded returns fn with the words that a [Description] uses for it. Those of a test are a clause,
// such as "the player has 100 gold".
func Worded[T any](words string, fn func(Context) T) func(Context) T {
	if fn == nil { // registration refuses it
		return nil
	}
	// [Plain] knows this function by its file, so no other belongs here.
	return func(c Context) (result T) {
		if p, asked := c.(*probe); asked {
			p.words = words
			return result
		}
		return fn(c)
	}
}
