package artifacts

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"golang.org/x/sync/errgroup"

	"assay/internal/record"
	"assay/internal/row"
)

// meanGaps is the mean length of chunk_gaps_us. Longer lists would flatter a ratio, since both sides read them once.
const meanGaps = 32

type plannedTrial struct {
	stage  string
	load   float64
	repeat int64
}

// fullSearch is the 30 trials of a cell whose capacity was searched for and confirmed.
func fullSearch() []plannedTrial {
	trials := []plannedTrial{{"warm", 8, 1}}
	for step := range 14 {
		trials = append(trials, plannedTrial{"sweep", float64(1 + 3*step), 1})
	}
	for repeat := range int64(5) {
		trials = append(trials, plannedTrial{"noise", 8, repeat + 1}, plannedTrial{"confirm", 25, repeat + 1}, plannedTrial{"confirm", 28, repeat + 1})
	}
	return trials
}

func largeCell(i int) string { return fmt.Sprintf("model/bf16/serving-%d/card/w", i) }

// largeRun records, and leaves unsealed, a run of so many requests shared equally between the trials of each cell.
func largeRun(store *Store, cells int, trials []plannedTrial, requests int) (*writer, error) {
	random := rand.New(rand.NewPCG(1, 1))
	d := &row.Declaration{
		Experiment: row.Experiment{Experiment: "large", Seed: 1, Margin: 0.02, Repeats: 5, Search: true, Utilization: 1, Edges: []int64{32, 128, 512, 2048}},
		Workloads:  []row.Workload{{Workload: "w"}},
		Mixes:      []row.Mix{{Mix: "long", Bucket: 1, Weight: 0.3}, {Mix: "long", Bucket: 2, Weight: 0.7}},
		WorkloadRows: func(use func(*row.WorkloadRow) error) (err error) {
			for range 1000 {
				err = cmp.Or(err, use(&row.WorkloadRow{Workload: "w", OutputTokens: int32(outputLength(random)), Weight: 1}))
			}
			return err
		},
	}
	var names []string
	for i := range cells {
		names = append(names, largeCell(i))
		d.Cells = append(d.Cells, row.Cell{
			Cell: names[i], Position: int64(i + 1), Model: "model", Workload: "w", Baseline: i == 0, Scenario: "concurrent", EverydayLoad: 8,
			SLO: "the SLO", Percentile: 95, MaxFailureRate: 0.01, TTFTLimitNS: 400e6, TPOTLimitNS: 50e6, Cards: 1, Currency: "USD", PerHour: new(2 + float64(i)),
		})
	}
	w, err := store.create(Info{Experiment: "large", Seed: 1}, d, nil, nil)
	if err != nil {
		return nil, err
	}
	ledgers, err := w.Cells(names)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(2)
	for i, name := range names {
		group.Go(func() error {
			return recordCell(ledgers[name], rand.New(rand.NewPCG(2, uint64(i))), trials, int64((requests-1)/(cells*len(trials))+1))
		})
	}
	return w, group.Wait()
}

func logNormal(random *rand.Rand, mean, sigma float64) int64 {
	return int64(mean * math.Exp(sigma*random.NormFloat64()-sigma*sigma/2))
}

func outputLength(random *rand.Rand) int64 { return 1 + logNormal(random, meanGaps+0.5, 0.8) }

// requestsOf has latencies that grow with the load, a warm-up of 2 %, and one failure in 500.
func requestsOf(random *rand.Rand, trial row.Trial, n int64) row.Stream[row.Request] {
	return func(use func(*row.Request) error) error {
		var gaps []int32
		for i := range n {
			scheduled, input, output := i*(trial.LengthNS/n), logNormal(random, 1000, 0.5), outputLength(random)
			sent := scheduled + random.Int64N(200e3)
			first := sent + logNormal(random, 40e6+5e6*trial.Load, 0.4)
			last := first
			gaps = gaps[:0]
			for range output - 1 {
				gap := int32(10_000+400*trial.Load) + random.Int32N(4000)
				gaps, last = append(gaps, gap), last+1000*int64(gap)
			}
			r := row.Request{
				Cell: trial.Cell, Trial: trial.Trial, Stage: trial.Stage, Load: trial.Load, Phase: "measured", Request: i, Outcome: "ok",
				ScheduledNS: scheduled, SentNS: &sent, FirstTokenNS: &first, FirstAnswerNS: &first, LastTokenNS: &last,
				EndNS: new(last + random.Int64N(50e3)), InputTokens: &input, OutputTokens: &output, RequestedTokens: output,
				CachedTokens: new(input / 10), ChunkGapsUS: gaps, AskedInputTokens: input, TokenSource: "usage", FinishReason: "length", HTTPStatus: 200,
			}
			if scheduled < trial.WindowStartNS {
				r.Phase = "warmup"
			}
			if random.IntN(500) == 0 {
				r.Outcome = "truncated"
			}
			if err := use(&r); err != nil {
				return err
			}
		}
		return nil
	}
}

func recordCell(cell record.CellRecord, random *rand.Rand, trials []plannedTrial, requests int64) error {
	l := cell.(*ledger)
	err := l.AddEvent(row.Event{Kind: row.Provisioned, Machine: "here"})
	for i, planned := range trials {
		length := requests * int64(1e9/planned.load)
		trial := row.Trial{
			Cell: l.cell, Trial: int64(i + 1), Stage: planned.stage, Load: planned.load, Repeat: planned.repeat, Status: row.Complete,
			Scenario: "concurrent", SLO: "the SLO", Machine: "here", WindowStartNS: length / 50, WindowEndNS: length, LengthNS: length, HeldNS: length,
		}
		name := numbered(l.cell, trial.Trial)
		err = cmp.Or(err, l.write("requests", name, streamOf(requestsOf(random, trial, requests))), l.write("trials", name, rowsOf([]row.Trial{trial})))
	}
	return cmp.Or(err, l.AddEvent(row.Event{Kind: row.Finished}))
}
