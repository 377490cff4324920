package workload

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
