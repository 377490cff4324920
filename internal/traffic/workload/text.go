package workload

// openingWords is enough to spell any k, at a byte a word.
const openingWords = 8

// spaced is the vocabulary with a space before each word, as arrays: those are copied without a call.
var spaced = func() (words [len(vocabulary)][1 + wordLength]byte) {
	for i, word := range vocabulary {
		copy(words[i][:], " "+word)
	}
	return words
}()

// Text returns a prompt of the given number of words, a pure function of its arguments.
//
// Its first eight words spell k under a permutation chosen by salt. So for one salt, prompts differ
// within eight words, and within four for k from 0 to 2³²−1. The rest are shuffled passes through
// the vocabulary, so that a tokenizer which splits some words counts all long prompts alike.
func Text(salt uint64, k int, words int) string {
	if words <= 0 {
		return ""
	}
	pile := spaced
	text := make([]byte, words*len(pile[0]))
	bits, random := opening(salt, uint64(k)), newStream(salt, uint64(k))
	for i := range min(words, openingWords) {
		copy(text[i*len(pile[0]):], pile[uint8(bits>>(8*i))][:])
	}
	for i := openingWords; i < words; i++ {
		last := ^uint8(i - openingWords)
		j := uint8((random.next() >> 32) * (uint64(last) + 1) >> 32)
		word := pile[j]
		pile[j], pile[last] = pile[last], word
		*(*[1 + wordLength]byte)(text[i*len(word):]) = word
	}
	return string(text[1:])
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
