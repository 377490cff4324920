// Package importer reads other load generators' per-request results as rows of a run.
//
// Each reader maps by formula and leaves null what its file lacks.
package importer

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"assay/internal/request"
	"assay/internal/row"
)

// The phases of a request.
const (
	warmup   = "warmup"
	measured = "measured"
	cooldown = "cooldown"
)

const (
	valid     = string(request.OK)
	cancelled = string(request.Cancelled)
	// fromTokenizer is the source of a count that the tool made itself, from the text.
	fromTokenizer = "tokenizer"
)

// Benchmark is one window of load that another tool measured. A text or a load that its file does not give is zero.
type Benchmark struct {
	// Label names it in a message: its file and, if that holds several, its place there.
	Label string
	// Summary is the tool's summary beside the file, if that was read.
	Summary string

	Version, Model, Server string
	Scenario, Arrivals     string
	Load                   float64

	// Requests are in the order of their arrival, and timed from the first.
	Requests []row.Request
	// Untimed means that the file has no timestamps, and each request is timed from its own start.
	Untimed   bool
	StartedAt time.Time
	// Caveats are by kind.
	Caveats map[string]string

	// origin is the first arrival on the file's own clock.
	origin int64
}

// Options say how to read the format "csv".
type Options struct {
	// Columns has the file's name for each role; "none" leaves a role out.
	Columns map[string]string
	// TimeUnit is that of timestamps, and LatencyUnit that of durations.
	TimeUnit, LatencyUnit string
}

var formats = map[string]struct {
	tool string
	read func(path string, o Options) ([]*Benchmark, error)
}{
	"aiperf":   {"AIPerf", readAIPerf},
	"csv":      {"a CSV file", readCSV},
	"guidellm": {"GuideLLM", readGuideLLM},
	"llmperf":  {"llmperf", readLLMPerf},
	"vllm":     {"vllm bench serve", readVLLM},
}

// Formats lists the formats that Read takes.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Tool names what writes a format.
func Tool(format string) string { return formats[format].tool }

// Read returns the benchmarks of one file.
func Read(format, path string, o Options) ([]*Benchmark, error) {
	f, known := formats[format]
	if !known {
		return nil, fmt.Errorf("%q is not a format; choose among %s", format, strings.Join(Formats(), ", "))
	}
	if format != "csv" && (len(o.Columns) > 0 || o.TimeUnit != "" || o.LatencyUnit != "") {
		return nil, errors.New("--column, --time-unit and --latency-unit only go with the format csv")
	}
	// A run reads each file again for its hash, and a pipe would be empty by then.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; save the results in one, so that the run can record its hash", path)
	}
	benchmarks, err := f.read(path, o)
	if err != nil {
		return nil, err
	}
	if len(benchmarks) == 0 {
		return nil, fmt.Errorf("%s has no requests", path)
	}
	for i, b := range benchmarks {
		if b.Label = path; len(benchmarks) > 1 {
			b.Label = fmt.Sprintf("%s, benchmark %d", path, i+1)
		}
		if err := b.settle(); err != nil {
			return nil, fmt.Errorf("%s: %w", b.Label, err)
		}
	}
	return benchmarks, nil
}

// Note adds a caveat.
func (b *Benchmark) Note(kind, format string, args ...any) {
	if b.Caveats == nil {
		b.Caveats = map[string]string{}
	}
	b.Caveats[kind] = fmt.Sprintf(format, args...)
}

// counts reports whether a request enters its point.
func counts(r row.Request) bool { return r.Phase == measured && r.Outcome != cancelled }

// Has reports whether the valid requests, if there are any, give a metric:
// "ttft", "tpot", "e2e", "stall", "input" or "output".
func (b *Benchmark) Has(metric string) bool {
	none := true
	for _, r := range b.Requests {
		if r.Outcome != valid {
			continue
		}
		none = false
		if metric == "e2e" || metric == "ttft" && r.FirstTokenNS != nil || metric == "stall" && len(r.ChunkGapsUS) > 0 ||
			metric == "tpot" && r.FirstTokenNS != nil && r.LastTokenNS != nil && r.OutputTokens != nil ||
			metric == "input" && r.InputTokens != nil || metric == "output" && r.OutputTokens != nil {
			return true
		}
	}
	return none
}

// Fingerprint is the same for the same requests, however their file was saved.
func (b *Benchmark) Fingerprint() [sha256.Size]byte {
	sum := sha256.New()
	encoder := json.NewEncoder(sum)
	for _, r := range b.Requests {
		_ = encoder.Encode([]any{r.Outcome, r.ScheduledNS, r.FirstTokenNS, r.EndNS, r.InputTokens, r.OutputTokens})
	}
	return [sha256.Size]byte(sum.Sum(nil))
}
