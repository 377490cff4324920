package workload

import (
	"sync"
)

// corpus is a text that can be cut at any word without being searched.
type corpus struct {
	text   string  // each word after its white space
	starts []int32 // of each word's white space, and then the text's end
}

func (c *corpus) words() int { return len(c.starts) - 1 }

// poolWords is odd, so that ranges a power of two apart do not meet again.
const poolWords = 1<<16 + 1

// pool stands for the text of a workload that has none.
var pool = sync.OnceValue(func() *corpus {
	c := &corpus{text: " " + Text(0, 0, poolWords), starts: make([]int32, poolWords+1)}
	for i := range c.starts {
		c.starts[i] = int32(i * (1 + wordLength))
	}
	return c
})

// appendWords appends n words of the workload's text, or else of the pool, from that word on and going round.
// Each comes after a space or, in a text, after the ASCII white space that it has there.
func (w *Workload) appendWords(dst []byte, from uint64, n int) []byte {
	c := w.corpus
	if c == nil {
		c = pool()
	}
	for first := int(from % uint64(c.words())); n > 0; first = 0 {
		end := min(first+n, c.words())
		dst, n = append(dst, c.text[c.starts[first]:c.starts[end]]...), n-(end-first)
	}
	return dst
}
