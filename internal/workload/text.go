package workload

import "strings"

// Text returns a prompt of the given number of words, a pure function of its arguments.
//
// Its first eight words spell k under a permutation chosen by salt. So for one salt, prompts differ
// within eight words, and within four for k from 0 to 2³²−1; beyond that all words look random.
func Text(salt uint64, k int, words int) string {
	if words <= 0 {
		return ""
	}
	var text strings.Builder
	text.Grow(words * (wordLength + 1))
	random := newStream(salt, uint64(k))
	bits := opening(salt, uint64(k))
	for i := range words {
		if i > 0 {
			text.WriteByte(' ')
			if i%8 == 0 {
				bits = random.next()
			}
		}
		text.WriteString(vocabulary[uint8(bits)])
		bits >>= 8
	}
	return text.String()
}

// opening is one-to-one in k, and so is its low half for a given high half of k: every step can be undone.
func opening(salt, k uint64) uint64 {
	high := k >> 32
	low := uint32(k) ^ uint32(newStream(salt, high))
	for round := range uint64(3) {
		low += uint32(newStream(salt+1, round))
		low = (low ^ low>>16) * 0x85ebca6b
	}
	low ^= low >> 15
	return (high^uint64(newStream(salt+2, uint64(low))))<<32 | uint64(low)
}
