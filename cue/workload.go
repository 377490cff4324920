package cue

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
)

// Workload is the traffic that a cell serves. Load, GapCV and SLO have their defaults filled in.
type Workload struct {
	Name      string `json:"name"`
	Trace     string `json:"trace"`
	Prompts   string `json:"prompts"`
	Synthetic *struct {
		Input  lengths `json:"input"`
		Output lengths `json:"output"`
		System struct {
			Tokens int `json:"tokens"`
			Count  int `json:"count"`
		} `json:"system"`
		Turns int `json:"turns"`
	} `json:"synthetic"`
	Columns  map[string]string `json:"columns"`
	TimeUnit string            `json:"timeUnit"`
	Slice    *struct {
		From Duration  `json:"from"`
		To   *Duration `json:"to"`
	} `json:"slice"`
	BlockTokens int       `json:"blockTokens"`
	Think       Duration  `json:"think"`
	MaxInput    int       `json:"maxInput"`
	MaxOutput   int       `json:"maxOutput"`
	Prefix      string    `json:"prefix"`
	Scenario    string    `json:"scenario"`
	Arrivals    string    `json:"arrivals"`
	GapCV       float64   `json:"gapCV"`
	Load        float64   `json:"load"`
	Sweep       []float64 `json:"sweep"`
	SLO         *SLO      `json:"slo"`
}

// lengths has either Shares or a Distribution.
type lengths struct {
	Shares []struct {
		Tokens int     `json:"tokens"`
		Weight float64 `json:"weight"`
	} `json:"-"`
	Distribution string  `json:"distribution"`
	Mean         float64 `json:"mean"`
	Stddev       float64 `json:"stddev"`
	Min          int     `json:"min"`
	Max          int     `json:"max"`
}

func (l *lengths) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{':
		type plain lengths
		return json.Unmarshal(data, (*plain)(l))
	case '[':
		return json.Unmarshal(data, &l.Shares)
	}
	return json.Unmarshal(fmt.Appendf(nil, `[{"tokens":%s,"weight":1}]`, data), &l.Shares)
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
	if w.Arrivals == "gamma" {
		w.GapCV = cmp.Or(w.GapCV, 2)
	}
	if w.Sweep == nil && (w.Scenario == "offline" || w.Scenario == "single-stream") {
		w.Sweep = []float64{min(w.Load, math.Floor(cmp.Or(e.Stages.Sweep.MaxLoad, w.Load)))}
	}
	slices.Sort(w.Sweep)
	w.Sweep = slices.Compact(w.Sweep)
}
