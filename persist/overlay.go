package persist

import (
	"slices"
	"sync"

	"github.com/throughline-engine/throughline/persist/record"
)

// layerKeys also freezes a layer. A small key takes far more memory than journal, and a
// broadcast writes millions.
const layerKeys = 1 << 18

// An overlay holds the changes that the records lack.
type overlay struct {
	// layerBytes is the size at which the active layer freezes.
	layerBytes int

	mu sync.Mutex
	// layers is oldest first. The last is active, and the rest are frozen.
	layers []*layer
	// staged is the index of the newest entry.
	staged uint64
}

func newOverlay(layerBytes int) *overlay {
	return &overlay{layerBytes: layerBytes, layers: []*layer{newLayer()}}
}

func (o *overlay) active() *layer { return o.layers[len(o.layers)-1] }

// stage applies the next entry's changes and returns its index.
func (o *overlay) stage(changes []record.Change) uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.staged++
	o.active().apply(o.staged, changes)
	if o.active().bytes >= o.layerBytes || len(o.active().values) >= layerKeys {
		o.layers = append(o.layers, newLayer())
	}
	return o.staged
}

// freeze ends the active layer, if it holds any entry, in constant time.
func (o *overlay) freeze() {
	_, unpin := o.pin()
	unpin()
}

// pin freezes the active layer and returns all that are frozen. Until unpin, which
// may be called twice, none is dropped and nothing is staged, so they cover whatever
// a fold has written to a view of the records that is taken meanwhile.
func (o *overlay) pin() (frozen []*layer, unpin func()) {
	o.mu.Lock()
	if o.active().bytes > 0 {
		o.layers = append(o.layers, newLayer())
	}
	return slices.Clone(o.layers[:len(o.layers)-1]), sync.OnceFunc(o.mu.Unlock)
}

// durable returns the frozen layers that hold nothing after entry index.
func (o *overlay) durable(index uint64) []*layer {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := 0
	for n < len(o.layers)-1 && o.layers[n].last <= index {
		n++
	}
	return slices.Clone(o.layers[:n])
}

func (o *overlay) dropOldest() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.layers = slices.Delete(o.layers, 0, 1)
}

func (o *overlay) clear() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.layers = []*layer{newLayer()}
}

// get reports whether key was changed, and its value, which is nil if deleted.
func (o *overlay) get(key string) (value []byte, changed bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, l := range slices.Backward(o.layers) {
		if value, ok := l.values[key]; ok {
			return value, true
		}
	}
	return nil, false
}

// walk gives read a source for each layer, newest first. No layer comes or goes
// until it returns, so they cover whatever a fold is writing meanwhile.
func (o *overlay) walk(from, to string, read func([]source) error) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	sources := make([]source, 0, len(o.layers)+1)
	for _, l := range slices.Backward(o.layers) {
		sources = append(sources, l.source(from, to))
	}
	return read(sources)
}
