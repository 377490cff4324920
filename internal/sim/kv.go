package sim

import "container/list"

// pageTokens is the unit of KV allocation and of prefix reuse.
const pageTokens = 16

func pagesFor(tokens int) int { return (tokens + pageTokens - 1) / pageTokens }

// A page holds the KV entries of pageTokens prompt tokens, for any sequence
// with the same prefix to use.
type page struct {
	key   uint64
	users int
	idle  *list.Element // set while users is 0
}

// A lease is the KV memory of one sequence.
type lease struct {
	shared  []*page // the prompt's leading pages
	private int     // the rest
}

// kvCache is paged KV memory. Pages that nobody uses stay as the prefix cache
// until their room is needed, so used + idle.Len() never exceeds capacity.
type kvCache struct {
	capacity int
	used     int // a shared page counts once
	index    map[uint64]*page
	idle     list.List // of *page, least recently used first
}

func newKVCache(tokens int) *kvCache {
	return &kvCache{capacity: tokens / pageTokens, index: map[uint64]*page{}}
}

// acquire fills an empty lease with room for tokens, reusing the longest cached
// run of keys. It changes nothing if there is no room.
func (kv *kvCache) acquire(l *lease, keys []uint64, tokens int) bool {
	var hits []*page
	need := pagesFor(tokens)
	for _, key := range keys {
		p := kv.index[key]
		if p == nil {
			break
		}
		hits = append(hits, p)
		if p.users > 0 {
			need--
		}
	}
	if kv.used+need > kv.capacity {
		return false
	}
	for _, p := range hits {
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
	for kv.used+kv.idle.Len() > kv.capacity {
		delete(kv.index, kv.idle.Remove(kv.idle.Front()).(*page).key)
	}
	return true
}

// publish offers a lease's leading pages, now computed, to other sequences.
func (kv *kvCache) publish(l *lease, keys []uint64) {
	for len(l.shared) < len(keys) {
		key := keys[len(l.shared)]
		if kv.index[key] == nil {
			kv.index[key] = &page{key: key}
		}
		l.private--
		kv.used--
		kv.share(l, kv.index[key])
	}
}

func (kv *kvCache) share(l *lease, p *page) {
	if p.idle != nil {
		kv.idle.Remove(p.idle)
		p.idle = nil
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
			p.idle = kv.idle.PushBack(p)
		}
	}
	kv.used -= l.private
	*l = lease{}
}

// forget empties the prefix cache. Running sequences keep their pages.
func (kv *kvCache) forget() {
	clear(kv.index)
	kv.idle.Init()
}
