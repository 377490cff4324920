package sim

import "slices"

// pageTokens is the unit of KV allocation and of prefix reuse.
const pageTokens = 16

func pagesFor(tokens int) int { return (tokens + pageTokens - 1) / pageTokens }

// A page holds the KV entries of pageTokens prompt tokens, for any sequence
// with the same prefix to use.
type page struct {
	key   uint64
	users int
	// older and newer are its neighbours in the queue of idle pages, while it is there.
	older, newer *page
}

// A pageQueue is a ring through its pages, so that joining it allocates nothing.
type pageQueue struct {
	ends   page // newer than the newest, and older than the oldest
	length int
}

func (q *pageQueue) empty() { q.ends.older, q.ends.newer, q.length = &q.ends, &q.ends, 0 }

func (q *pageQueue) push(p *page) {
	p.older, p.newer = q.ends.older, &q.ends
	p.older.newer, q.ends.older = p, p
	q.length++
}

func (q *pageQueue) remove(p *page) {
	p.older.newer, p.newer.older = p.newer, p.older
	p.older, p.newer = nil, nil
	q.length--
}

// A lease is the KV memory of one sequence.
type lease struct {
	shared  []*page // the prompt's leading pages
	private int     // the rest
}

// kvCache is paged KV memory. Pages that nobody uses stay as the prefix cache
// until their room is needed, so used + idle.length never exceeds capacity.
type kvCache struct {
	capacity int
	used     int // a shared page counts once
	index    map[uint64]*page
	idle     pageQueue // least recently used first
}

func newKVCache(tokens int) *kvCache {
	kv := &kvCache{capacity: tokens / pageTokens, index: map[uint64]*page{}}
	kv.idle.empty()
	return kv
}

// holds is how many of a prompt's leading pages are cached.
func (kv *kvCache) holds(keys []uint64) (pages int) {
	for pages < len(keys) && kv.index[keys[pages]] != nil {
		pages++
	}
	return pages
}

// acquire fills an empty lease with room for tokens, reusing the longest cached
// run of keys. It changes nothing if there is no room.
func (kv *kvCache) acquire(l *lease, keys []uint64, tokens int) bool {
	// The head of the queue asks in every step, so a refusal must not read every
	// key. Pages in use come first in a prompt, and only they need no room.
	need := pagesFor(tokens)
	for _, key := range keys {
		if p := kv.index[key]; p == nil || p.users == 0 {
			break
		}
		need--
	}
	if kv.used+need > kv.capacity {
		return false
	}
	l.shared = slices.Grow(l.shared, len(keys)+1)
	for _, key := range keys {
		p := kv.index[key]
		if p == nil {
			break
		}
		kv.share(l, p)
	}
	return kv.grow(l, tokens)
}

// grow extends a lease to hold tokens, if there is room.
func (kv *kvCache) grow(l *lease, tokens int) bool {
	need := pagesFor(tokens) - len(l.shared) - l.private
	if need <= 0 {
		return true
	}
	if kv.used+need > kv.capacity {
		return false
	}
	l.private += need
	kv.used += need
	for kv.used+kv.idle.length > kv.capacity {
		oldest := kv.idle.ends.newer
		kv.idle.remove(oldest)
		delete(kv.index, oldest.key)
	}
	return true
}

// publish offers a lease's leading pages, now computed, to other sequences.
func (kv *kvCache) publish(l *lease, keys []uint64) {
	for len(l.shared) < len(keys) {
		key := keys[len(l.shared)]
		p := kv.index[key]
		if p == nil {
			p = &page{key: key}
			kv.index[key] = p
		}
		l.private--
		kv.used--
		kv.share(l, p)
	}
}

func (kv *kvCache) share(l *lease, p *page) {
	if p.older != nil {
		kv.idle.remove(p)
	}
	if p.users == 0 {
		kv.used++
	}
	p.users++
	l.shared = append(l.shared, p)
}

// release empties a lease. A prompt's tail is queued for eviction before its
// head, since a page is of no use without those before it.
func (kv *kvCache) release(l *lease) {
	for i := len(l.shared) - 1; i >= 0; i-- {
		p := l.shared[i]
		if p.users--; p.users > 0 {
			continue
		}
		kv.used--
		if kv.index[p.key] == p { // else it was forgotten while in use
			kv.idle.push(p)
		}
	}
	kv.used -= l.private
	*l = lease{}
}

// forget empties the prefix cache. Running sequences keep their pages.
func (kv *kvCache) forget() {
	clear(kv.index)
	kv.idle.empty()
}
