package cue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// Workload is the traffic that a cell serves. Load and SLO have their defaults filled in.
type Workload struct {
	Name      string `json:"name"`
	Trace     string `json:"trace"`
	Prompts   string `json:"prompts"`
	Synthetic *struct {
		Input  lengths `json:"input"`
		Output lengths `json:"output"`
	} `json:"synthetic"`
	Columns   map[string]string `json:"columns"`
	TimeUnit  string            `json:"timeUnit"`
	MaxInput  int               `json:"maxInput"`
	MaxOutput int               `json:"maxOutput"`
	Prefix    string            `json:"prefix"`
	Scenario  string            `json:"scenario"`
	Arrivals  string            `json:"arrivals"`
	Load      float64           `json:"load"`
	Sweep     []float64         `json:"sweep"`
	SLO       *SLO              `json:"slo"`
}

type lengths []struct {
	Tokens int     `json:"tokens"`
	Weight float64 `json:"weight"`
}

func (l *lengths) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = fmt.Appendf(nil, `[{"tokens":%s,"weight":1}]`, data)
	}
	type plain lengths
	return json.Unmarshal(data, (*plain)(l))
}

func (e *Experiment) inherit(w *Workload) {
	slo := e.SLO
	if own := w.SLO; own != nil {
		if len(own.limits()) > 0 {
			slo.E2E, slo.TTFT, slo.TPOT, slo.Stall = own.E2E, own.TTFT, own.TPOT, own.Stall
		}
		slo.Percentile = cmp.Or(own.Percentile, slo.Percentile)
		slo.MaxFailureRate = cmp.Or(own.MaxFailureRate, slo.MaxFailureRate)
	}
	w.SLO = &slo
	w.Load = cmp.Or(w.Load, map[string]float64{"server": 1, "single-stream": 1, "offline": 256}[w.Scenario], 8)
	slices.Sort(w.Sweep)
	w.Sweep = slices.Compact(w.Sweep)
}
