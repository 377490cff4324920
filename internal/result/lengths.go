package result

import (
	"context"

	"assay/internal/row"
)

// Bucket is the requests of one point whose output length falls in one range.
type Bucket struct {
	OfCell
	FromTokens int64 `col:"from_tokens"`
	// ToTokens is nil for the last bucket.
	ToTokens      *int64   `col:"to_tokens"`
	MeanTokens    *float64 `col:"output_tokens_mean"`
	Requests      int64    `col:"requests"`
	ValidRequests int64    `col:"valid_requests"`
	E2EMeanMS     *float64 `col:"e2e_mean_ms"`
	E2EP95MS      *float64 `col:"e2e_p95_ms"`
}

const bucketsSQL = "select t.* from buckets" + atEveryday + "order by t.bucket"

// OwnMix names the mix of lengths that the workload itself has.
const OwnMix = "workload"

// Composite is end-to-end latency under one mix of output lengths.
type Composite struct {
	OfCell
	Mix    string   `col:"mix"`
	MeanMS *float64 `col:"mean_ms"`
	Percentiles
}

const compositeSQL = "select t.* from composite" + atEveryday + "where t.metric = 'e2e' order by t.mix != '" + OwnMix + "', t.mix"

// Crossover is an output length at which two cells trade places on mean end-to-end latency.
type Crossover struct {
	OfCell
	StageLoad
	Tokens          float64 `col:"output_tokens"`
	FasterWhenShort string  `col:"faster_when_short"`
	FasterWhenLong  string  `col:"faster_when_long"`
}

const crossoversSQL = "select t.* from crossovers" + atEveryday + "order by t.baseline, t.output_tokens"

// Shape is how a workload's lengths are spread.
type Shape struct {
	Input, Output []LengthBin
	// Measured means that they are those of the valid requests, since the run has no rows of the workload.
	Measured bool
}

// LengthBin is the lengths up to two to the power of Bin, and over half of that.
type LengthBin struct {
	Bin      float64 `col:"bin"`
	Shortest int64   `col:"shortest"`
	Longest  int64   `col:"longest"`
	Share    float64 `col:"share"`
}

func (r *Run) readShapes(ctx context.Context, q row.Query) error {
	if err := r.readBins(ctx, q, "workload_rows", false); err != nil {
		return err
	}
	var undeclared []string
	for _, w := range r.Workloads {
		if w.Shape.Input == nil && w.Shape.Output == nil {
			undeclared = append(undeclared, w.Name)
		}
	}
	if undeclared == nil {
		return nil
	}
	return r.readBins(ctx, q, `(
		select workload, input_tokens, output_tokens, 1 as weight from requests join cells using (cell)
		where phase = 'measured' and outcome = 'ok' and list_contains(`+sqlTexts(undeclared)+`, workload))`, true)
}

func (r *Run) readBins(ctx context.Context, q row.Query, source string, measured bool) error {
	bins, err := read[struct {
		Workload string `col:"workload"`
		Input    bool   `col:"is_input"`
		LengthBin
	}](ctx, q, `
		select workload, side = 'input_tokens' as is_input, ceil(log2(tokens)) as bin, min(tokens) as shortest, max(tokens) as longest,
			sum(weight) / sum(sum(weight)) over (partition by workload, side) as share
		from `+source+` unpivot (tokens for side in (input_tokens, output_tokens))
		where weight > 0 and tokens > 0
		group by workload, side, bin order by bin`)
	for _, b := range bins {
		shape := &r.workload(b.Workload).Shape
		if shape.Measured = measured; b.Input {
			shape.Input = append(shape.Input, b.LengthBin)
		} else {
			shape.Output = append(shape.Output, b.LengthBin)
		}
	}
	return err
}
