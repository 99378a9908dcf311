package dataset

import "sync"

// A Cache keeps decoded pairs, up to a limit. It keeps the first that fit and never drops one, because an epoch
// visits every pair in turn, and dropping the oldest would always drop the next one wanted.
// Several goroutines may use it at once. A nil Cache keeps nothing.
type Cache struct {
	mutex sync.Mutex
	room  int64
	pairs map[*Entry]*Pair
}

// NewCache returns a cache that holds at most limit bytes of pixels. A pixel of a pair with truth takes 10 in colour, and 6 in grey.
func NewCache(limit int64) *Cache { return &Cache{room: limit, pairs: map[*Entry]*Pair{}} }

// Read returns the entry's pair, which callers share and must not change.
func (c *Cache) Read(entry *Entry) (*Pair, error) {
	if c == nil {
		return entry.Read()
	}
	c.mutex.Lock()
	pair := c.pairs[entry]
	c.mutex.Unlock()
	if pair != nil {
		return pair, nil
	}
	pair, err := entry.Read()
	if err != nil {
		return nil, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.pairs[entry] == nil && pair.bytes() <= c.room {
		c.pairs[entry], c.room = pair, c.room-pair.bytes()
	}
	return pair, nil
}
