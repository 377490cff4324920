package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// object is a piece of a configuration file. JSON is valid as CUE and as YAML.
type object = map[string]any

func writeJSON(path string, o object) error {
	text, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}

// assayBinary is the absolute path of a build of assay. Each build reads back its own runs.
type assayBinary string

func findAssay(path string) (assayBinary, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		_, err = exec.LookPath(path)
	}
	return assayBinary(path), err
}

// tool is the whole of `assay run`, from loading the experiment to sealing the run.
func (a assayBinary) tool(name string) tool {
	return tool{
		name: name,
		command: func(j job, dir string) ([]string, error) {
			return []string{string(a), "run", "bench.cue", "--only", "sweep", "--store", "runs"}, writeJSON(filepath.Join(dir, "bench.cue"), experiment(j))
		},
		ttfts: func(ctx context.Context, dir string) ([]float64, error) {
			return a.sinceScheduled(ctx, dir, "first_token_ns")
		},
	}
}

func experiment(j job) object {
	workload := object{"synthetic": object{"input": j.input, "output": j.output}, "load": 1, "sweep": []int{cmp.Or(j.rate, j.streams)}}
	if j.rate > 0 {
		workload["scenario"] = "server"
	}
	return object{
		"name": "bench",
		"slo":  object{"ttft": fmt.Sprintf("%dms", cmp.Or(j.ttftLimit, 10*time.Second).Milliseconds())},
		"matrix": object{
			"model":     object{"m": object{"repo": model, "revision": fmt.Sprintf("%040d", 1)}},
			"precision": object{"bf16": object{}},
			"serving":   object{"s": object{"engine": "openai", "url": j.url}},
			"hardware":  object{"h": object{"price": object{"perHour": 1}}},
			"workload":  object{"w": workload},
		},
		"trial":  object{"requests": j.requests, "warmup": "0s"},
		"stages": object{"sweep": object{"search": false}},
	}
}

// query decodes the rows of some SQL over the run in dir.
func (a assayBinary) query(ctx context.Context, dir, sql string, rows any) error {
	text, err := output(ctx, string(a), "query", "--store", filepath.Join(dir, "runs"), "--format", "json", sql)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), rows)
}

// sinceScheduled is the ms from each valid request's scheduled time to another of its times.
func (a assayBinary) sinceScheduled(ctx context.Context, dir, column string) ([]float64, error) {
	var rows []struct{ MS float64 }
	err := a.query(ctx, dir, "select ("+column+" - scheduled_ns) / 1e6 as ms from requests where outcome = 'ok' order by sent_ns", &rows)
	values := make([]float64, len(rows))
	for i, r := range rows {
		values[i] = r.MS
	}
	return values, err
}

// point is what assay tells its user of a job.
type point struct {
	Verdict string
	Rate    float64 `json:"requests_per_s"`
	TTFT    float64 `json:"ttft_p95_ms"`
	LagMean float64 `json:"dispatch_lag_mean_ms"`
	LagMax  float64 `json:"dispatch_lag_max_ms"`
	Caveats string  // the kinds that are about the client
}

// alone runs a job with assay only.
func (b *bench) alone(ctx context.Context, j job) (outcome, point, error) {
	o, err := b.measure(ctx, b.assay.tool("assay"), j)
	if err != nil {
		return o, point{}, err
	}
	var rows []point
	err = b.assay.query(ctx, o.dir, `select verdict, requests_per_s, ttft_p95_ms, dispatch_lag_mean_ms, dispatch_lag_max_ms,
		(select coalesce(string_agg(kind, ', ' order by kind), '-') from caveats where kind like 'client%') as caveats from points`, &rows)
	if err != nil || len(rows) != 1 {
		return o, point{}, cmp.Or(err, fmt.Errorf("the run has %d points, not one", len(rows)))
	}
	return o, rows[0], nil
}
