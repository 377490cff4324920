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
	bits, random := opening(salt, uint64(k)), newSplitMix(salt, uint64(k))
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
	low := uint32(k) ^ uint32(newSplitMix(salt, high))
	for round := range uint64(3) {
		low += uint32(newSplitMix(salt+1, round))
		low = (low ^ low>>16) * 0x85ebca6b
	}
	low ^= low >> 15
	return (high^uint64(newSplitMix(salt+2, uint64(low))))<<32 | uint64(low)
}

// wordLength is the same for every word, so that a count made from characters or bytes is as
// predictable as one made from tokens.
const wordLength = 4

// vocabulary has a word for each value of a byte. Each is common enough to be one token after a
// space in the usual tokenizers. None is a number or an operator, which a model might set out to
// compute. Changing the list changes every generated prompt.
var vocabulary = [256]string{
	"also", "area", "away", "baby", "back", "ball", "band", "bank", "base", "bath", "bear", "beat",
	"been", "bell", "belt", "best", "bird", "blow", "blue", "boat", "body", "bone", "book", "boot",
	"born", "both", "burn", "call", "camp", "card", "care", "case", "cash", "cast", "cell", "chat",
	"chip", "city", "club", "coal", "coat", "code", "cold", "come", "cook", "cool", "copy", "core",
	"cost", "crop", "dark", "data", "date", "deal", "deck", "deep", "does", "done", "door", "down",
	"draw", "drop", "dust", "duty", "each", "east", "easy", "edge", "else", "even", "ever", "face",
	"fact", "fair", "fall", "farm", "fast", "feed", "feel", "feet", "felt", "file", "fill", "film",
	"find", "fine", "fire", "fish", "flag", "flat", "flow", "fold", "folk", "food", "foot", "form",
	"free", "from", "fuel", "full", "fund", "gain", "game", "gate", "gear", "give", "goal", "gold",
	"gone", "good", "gray", "grid", "grow", "hair", "hall", "hand", "hang", "hard", "have", "head",
	"heat", "held", "help", "here", "hide", "high", "hill", "hold", "hole", "home", "hook", "host",
	"hour", "inch", "into", "iron", "item", "join", "jump", "just", "keep", "kick", "kind", "know",
	"lake", "land", "last", "late", "lead", "leaf", "left", "less", "life", "lift", "like", "line",
	"link", "list", "live", "load", "lock", "long", "look", "loop", "loss", "lost", "love", "made",
	"mail", "main", "make", "many", "mark", "mask", "mass", "meal", "mean", "meat", "menu", "mile",
	"mill", "mind", "mine", "miss", "mode", "moon", "more", "most", "move", "much", "must", "name",
	"near", "neck", "need", "news", "next", "none", "note", "once", "only", "onto", "open", "over",
	"pace", "pack", "page", "paid", "pair", "park", "part", "pass", "past", "path", "peak", "pick",
	"pipe", "plan", "play", "plot", "plug", "pole", "poll", "pool", "poor", "port", "post", "pull",
	"pure", "push", "race", "rail", "rain", "rank", "rate", "read", "real", "rent", "rest", "rice",
	"rich", "ride", "rise", "risk", "road", "rock", "role", "roll", "room", "root", "rose", "rule",
	"safe", "said", "sale", "same",
}
