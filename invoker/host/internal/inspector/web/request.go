package web

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/throughline-engine/throughline/events"
)

// A Request asks for a page, or posts a form. Its context ends when the world has taken too long.
type Request struct{ *http.Request }

// Query returns a parameter of the address, without the spaces around it.
func (r *Request) Query(name string) string { return strings.TrimSpace(r.URL.Query().Get(name)) }

// Field returns a field of the posted form, without the spaces around it.
func (r *Request) Field(name string) string { return strings.TrimSpace(r.PostForm.Get(name)) }

// Owner returns the valid owner that a parameter of the address names.
func (r *Request) Owner(parameter string) (events.Owner, error) {
	owner := events.Owner(r.Query(parameter))
	if err := owner.Validate(); err != nil {
		return "", BadRequest(err)
	}
	return owner, nil
}

// Author says who is asking, for the record of a change.
func (r *Request) Author() string {
	if user, _, _ := r.BasicAuth(); user != "" {
		return user + ", inspector at " + r.RemoteAddr
	}
	return "inspector at " + r.RemoteAddr
}

// Link returns the address of this page with one parameter changed, or removed if value is empty.
func (r *Request) Link(parameter, value string) string {
	query := r.URL.Query()
	if query.Set(parameter, value); value == "" {
		query.Del(parameter)
	}
	return (&url.URL{Path: r.URL.Path, RawQuery: query.Encode()}).String()
}
