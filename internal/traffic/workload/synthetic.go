package workload

import "math"

// Length is a number of tokens and its relative frequency.
type Length struct {
	Tokens int
	Weight float64
}

// Synthetic pairs every input length with every output length. The rows' weights sum to 1.
// Lengths and weights that are not positive make no row. With no outputs at all, the rows have none.
func Synthetic(input, output []Length) *Workload {
	w := &Workload{}
	outputs := shares(output)
	if output == nil {
		outputs = []Length{{Weight: 1}}
	}
	for _, in := range shares(input) {
		for _, out := range outputs {
			w.Rows = append(w.Rows, Row{Input: int32(in.Tokens), Output: int32(out.Tokens), Weight: float32(in.Weight * out.Weight)})
		}
	}
	return w
}

func shares(lengths []Length) []Length {
	var kept []Length
	total := 0.0
	for _, l := range lengths {
		if l.Tokens > 0 && l.Weight > 0 {
			kept = append(kept, Length{min(l.Tokens, math.MaxInt32), l.Weight})
			total += l.Weight
		}
	}
	for i := range kept {
		kept[i].Weight /= total
	}
	return kept
}

// quantiles is how many equally likely lengths stand for a distribution.
const quantiles = 250

// Normal is lengths with that mean and standard deviation, less the tails outside least and most.
// A limit of 0 is none; the mean must lie within the limits.
func Normal(mean, stddev float64, least, most int) []Length {
	return lengthsOf(least, most,
		func(z float64) float64 { return mean + stddev*z },
		func(tokens float64) float64 { return (tokens - mean) / stddev })
}

// LogNormal is as Normal. The mean and standard deviation are of the lengths, not of their logarithms.
func LogNormal(mean, stddev float64, least, most int) []Length {
	sigma := math.Sqrt(math.Log1p(stddev * stddev / (mean * mean)))
	mu := math.Log(mean) - sigma*sigma/2
	return lengthsOf(least, most,
		func(z float64) float64 { return math.Exp(mu + sigma*z) },
		func(tokens float64) float64 { return (math.Log(tokens) - mu) / sigma })
}

// lengthsOf takes the middle of each equal share of a distribution that is a rising function of a standard normal z.
func lengthsOf(least, most int, tokensAt, zAt func(float64) float64) []Length {
	low, high := float64(max(least, 1)), float64(math.MaxInt32)
	if most > 0 {
		high = float64(most)
	}
	from, to := math.Erf(zAt(low-0.5)/math.Sqrt2), math.Erf(zAt(high+0.5)/math.Sqrt2)
	var lengths []Length
	for i := range quantiles {
		z := math.Sqrt2 * math.Erfinv(from+(to-from)*(float64(i)+0.5)/quantiles)
		tokens := int(min(max(math.Round(tokensAt(z)), low), high))
		if n := len(lengths); n > 0 && lengths[n-1].Tokens == tokens {
			lengths[n-1].Weight++
		} else {
			lengths = append(lengths, Length{tokens, 1})
		}
	}
	return lengths
}
