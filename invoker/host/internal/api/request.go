package api

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"slices"
)

const (
	// maxHeldBytes bounds the bodies of all the requests that are being served.
	maxHeldBytes = 64 << 20
	// leastCost is what a request counts as at least, which bounds their number too.
	leastCost = 16 << 10
)

// reserve takes room for a request of some size, or refuses it at once.
func (b *backend) reserve(size int64) (release func(), err error) {
	size = max(size, leastCost)
	if !b.bodies.TryAcquire(size) {
		return nil, unavailable("too many requests are being served")
	}
	return func() { b.bodies.Release(size) }, nil
}

// readBody returns a body of up to limit bytes, and holds room for it until it is released.
func (b *backend) readBody(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, release func(), err error) {
	size := r.ContentLength
	if size > limit {
		return nil, nil, tooLarge("the body is over %d MiB", limit>>20)
	}
	var buffer bytes.Buffer
	if size < 0 { // It comes in chunks.
		size = limit
	}
	if release, err = b.reserve(size); err != nil {
		return nil, nil, err
	}
	buffer.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
	if _, err := buffer.ReadFrom(http.MaxBytesReader(w, r.Body, limit)); err != nil {
		release()
		if errors.As(err, new(*http.MaxBytesError)) {
			return nil, nil, tooLarge("the body is over %d MiB", limit>>20)
		}
		return nil, nil, badRequest("read the body: %v", err)
	}
	return bytes.TrimPrefix(buffer.Bytes(), []byte("\ufeff")), release, nil // Some editors start a file with that mark.
}

// parameters refuses any but those named. A misspelt one would otherwise change the answer without a word.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, badRequest("read the parameters: %v", err)
	}
	for name, given := range values {
		switch {
		case !slices.Contains(known, name):
			return nil, badRequest("unknown parameter %.64q: this route takes %q", name, known)
		case len(given) > 1 && name != "owner":
			return nil, badRequest("%s is given twice", name)
		}
	}
	return values, nil
}
