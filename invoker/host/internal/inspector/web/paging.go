package web

import (
	"strconv"
)

// A Pager is what the template "pager" shows below a list. A list that pages by a cursor
// sets only the links, with [Request.Link].
type Pager struct {
	// Previous and Next are addresses, and empty at the ends of the list.
	Previous, Next string
	// First and Last count from one. They are shown if Total is not zero.
	First, Last, Total int
}

// Paged is one page of a list.
type Paged[T any] struct {
	Items []T
	Pager Pager
}

// Paginate returns the page whose number is in a parameter of the address. A number that the list
// does not reach gives its last page, since lists shrink while they are open.
func Paginate[T any](r *Request, parameter string, all []T, size int) Paged[T] {
	number, _ := strconv.Atoi(r.Query(parameter)) // Anything but a number is the first page.
	pages := (len(all) + size - 1) / size
	number = max(1, min(number, pages))
	start, end := (number-1)*size, min(number*size, len(all))
	p := Pager{First: start + 1, Last: end, Total: len(all)}
	if number > 1 {
		p.Previous = r.Link(parameter, strconv.Itoa(number-1))
	}
	if number < pages {
		p.Next = r.Link(parameter, strconv.Itoa(number+1))
	}
	return Paged[T]{all[start:end], p}
}

// An Excerpt is the head of a list that may be too long for a page.
type Excerpt[T any] struct {
	Items []T
	More  int
}

// Head returns the first items, and how many are left out.
func Head[T any](all []T, limit int) Excerpt[T] {
	n := min(len(all), limit)
	return Excerpt[T]{all[:n], len(all) - n}
}
