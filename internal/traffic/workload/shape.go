package workload

import (
	"hash/maphash"
	"math"
	"slices"
	"time"

	"assay/internal/request"
)

// Lengths is the token counts of a file's requests, in rising order.
type Lengths []int32

// Lengths gives a count for each request. Of real prompts those are an estimate of what each turn adds, and its cap.
// Of sessions, the input is the whole prompt.
func (w *Workload) Lengths() (input, output Lengths) {
	input, output = make(Lengths, 0, len(w.Rows)), make(Lengths, 0, len(w.Rows))
	for c := range w.calls {
		input, output = append(input, c.Input), append(output, c.Output)
	}
	for i, r := range w.Rows[len(w.Sessions):] {
		input, output = append(input, r.Input), append(output, r.Output)
		if w.Scripts != nil {
			for _, turn := range w.Scripts[i][1:] {
				input, output = append(input, int32(turn.estimate())), append(output, turn.Cap)
			}
		}
	}
	slices.Sort(input)
	slices.Sort(output)
	return input, output
}

// Unevenness is how many times the mean request the longest one is.
func (w *Workload) Unevenness() float64 {
	most := 1.0
	if w.Scripts != nil {
		// Real prompts have only a cap, under which their replies vary.
		most = 4
	}
	input, output := w.Lengths()
	for _, l := range []Lengths{input, output} {
		if sum := l.Sum(); sum > 0 {
			most = max(most, float64(l.Percentile(100))*float64(len(l))/float64(sum))
		}
	}
	return most
}

// Sum is the total of the counts.
func (l Lengths) Sum() (sum int64) {
	for _, n := range l {
		sum += int64(n)
	}
	return sum
}

// Percentile is the nearest rank; the 0th is the least.
func (l Lengths) Percentile(p int) int64 { return int64(l[max(0, (len(l)*p+99)/100-1)]) }

// AtMost counts the lengths up to a limit.
func (l Lengths) AtMost(limit int64) int {
	n, _ := slices.BinarySearchFunc(l, limit+1, func(x int32, above int64) int { return int(int64(x) - above) })
	return n
}

// Arrivals describes a trace's times. It needs a Duration above zero.
type Arrivals struct {
	PerSecond float64
	// GapCV is the standard deviation of the gaps between rows over their mean: 0 if constant, 1 if Poisson.
	GapCV float64
	// BusiestSecond is the most rows within any one second.
	BusiestSecond int
}

// Arrivals measures the rate and its burstiness.
func (w *Workload) Arrivals() Arrivals {
	gaps := float64(len(w.Rows) - 1)
	a, mean := Arrivals{PerSecond: float64(len(w.Rows)) / w.Duration().Seconds()}, float64(w.Duration())/gaps
	squares, oldest := 0.0, 0
	for i, r := range w.Rows {
		if i > 0 {
			off := float64(r.At-w.Rows[i-1].At) - mean
			squares += off * off
		}
		for r.At-w.Rows[oldest].At >= time.Second {
			oldest++
		}
		a.BusiestSecond = max(a.BusiestSecond, i-oldest+1)
	}
	a.GapCV = math.Sqrt(squares/gaps) / mean
	return a
}

// textBlock is the bytes of real text that stand for a cache's page of 16 tokens.
const textBlock = 16 * bytesPerToken

// SharedPrefixes is the share of input that a cache without limit would already hold, when the rows
// come in order. Of conversations it counts first turns. It reports false if the file does not show it.
func (w *Workload) SharedPrefixes() (share float64, known bool) {
	if w.Sessions != nil {
		return w.sessionSharing(), true
	}
	seen := map[splitMix]bool{}
	var prefix splitMix
	var shared, total int
	block := func(id uint64, size int) {
		if prefix = newSplitMix(uint64(prefix), id); seen[prefix] {
			shared += size
		}
		seen[prefix] = true
	}
	for i, ids := range w.Blocks {
		input := int(w.Rows[i].Input)
		prefix, total = 0, total+input
		for k, id := range ids {
			block(uint64(id), max(0, min(w.BlockTokens, input-k*w.BlockTokens)))
		}
	}
	seed := maphash.MakeSeed()
	text := func(s string) {
		for piece := range slices.Chunk([]byte(s), textBlock) {
			block(maphash.Bytes(seed, piece), len(piece))
		}
		total += len(s)
	}
	for _, script := range w.Scripts {
		prefix = 0
		// Most templates put the tools before any turn. An image adds no size, but what follows it depends on it.
		if settings := script[0].Settings; settings != nil {
			for _, tool := range settings.Tools {
				text(tool.Name + tool.Description + string(tool.Parameters))
			}
		}
		for _, part := range partsOf(script[0].Messages) {
			if text(part.Text); part.Kind == request.Image {
				block(maphash.String(seed, part.URL), 0)
			}
		}
	}
	return float64(shared) / float64(max(1, total)), w.BlockTokens > 0 || w.Scripts != nil
}

// BestCachedShare is SharedPrefixes where a trial can come near it: of recorded sessions, and of
// synthetic conversations, whose system texts are taken to be cached already.
func (w *Workload) BestCachedShare() (share float64, known bool) {
	if w.Sessions != nil {
		return w.sessionSharing(), true
	}
	// Only the server knows how many tokens images add.
	if w.Turns < 2 || w.HasImages() {
		return 0, false
	}
	var input, output float64
	for _, r := range w.Rows {
		input, output = input+float64(r.Weight)*float64(r.Input), output+float64(r.Weight)*float64(r.Output)
	}
	// The mean turn has half of the others before it.
	held := float64(w.System) + float64(w.Turns-1)/2*(input+output)
	return held / (held + input), true
}
