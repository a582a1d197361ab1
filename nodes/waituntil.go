package nodes

// WaitUntil succeeds as soon as test is true, which may be at once. It is woken
// by changes to variables and to trees' results, and costs nothing in between,
// so a test that depends on time needs a [Ticker].
func WaitUntil(id string, test func(Context) bool) Node {
	return waitUntil{described{&Spec{Kind: "wait_until", ID: id, Err: needFunc(test == nil), Source: Caller()}}, test}
}

type waitUntil struct {
	described
	test func(Context) bool
}

func (w waitUntil) Init(f Frame) Status { return w.Changed(f) }

func (w waitUntil) Changed(f Frame) Status { return either(w.test(f), Success, Running) }
