package inspector

import "net/http"

// New returns the inspector's pages, to be mounted at "/".
func New(world World, cfg Config) http.Handler {
	return Guard(http.NewServeMux(), cfg)
}
