// Package importer reads other load generators' per-request results as rows of a run.
//
// Each reader maps by formula and leaves null what its file lacks.
package importer

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"assay/internal/request"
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

// Options say how to read the format "csv".
type Options struct {
	// Columns has the file's name for each role; "none" leaves a role out.
	Columns map[string]string
	// TimeUnit is that of timestamps, and LatencyUnit that of durations.
	TimeUnit, LatencyUnit string
	// Encoding is that of the text, if it is not UTF-8.
	Encoding string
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
	if format != "csv" && (len(o.Columns) > 0 || o.TimeUnit != "" || o.LatencyUnit != "" || o.Encoding != "") {
		return nil, errors.New("--encoding, --column, --time-unit and --latency-unit only go with the format csv")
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
		if err := b.normalize(); err != nil {
			return nil, fmt.Errorf("%s: %w", b.Label, err)
		}
	}
	return benchmarks, nil
}
