package spec

import (
	"encoding/json"
	"fmt"
)

// Workload is the traffic that a cell serves. Load, GapCV and SLO have their defaults filled in.
type Workload struct {
	Name      string `json:"name"`
	Trace     string `json:"trace"`
	Prompts   string `json:"prompts"`
	Synthetic *struct {
		Input  Lengths `json:"input"`
		Output Lengths `json:"output"`
		System struct {
			Tokens int `json:"tokens"`
			Count  int `json:"count"`
		} `json:"system"`
		Turns  int     `json:"turns"`
		Images *Images `json:"images,omitempty"`
	} `json:"synthetic"`
	Columns  map[string]string `json:"columns"`
	Encoding string            `json:"encoding,omitempty"`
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

	MaxThink *Duration          `json:"maxThink,omitempty"`
	History  string             `json:"history,omitempty"`
	Batch    int                `json:"batch,omitempty"`
	Adapters map[string]float64 `json:"adapters,omitempty"`
	Text     string             `json:"text,omitempty"`
	// ThinkGiven tells a Think of 0, which removes a session's pauses, from none.
	ThinkGiven bool `json:"-"`
}

// UnmarshalJSON sets ThinkGiven.
func (w *Workload) UnmarshalJSON(data []byte) error {
	type plain Workload
	given := struct {
		*plain
		Think *Duration `json:"think"`
	}{plain: (*plain)(w)}
	err := json.Unmarshal(data, &given)
	if w.ThinkGiven = given.Think != nil; w.ThinkGiven {
		w.Think = *given.Think
	}
	return err
}

// Embeddings is the API that has no output.
const Embeddings = "embeddings"

// OnlyEmbeds reports whether every cell of a workload asks for embeddings.
func (e *Experiment) OnlyEmbeds(workload string) bool {
	for _, c := range e.Cells {
		if c.Workload.Name == workload && !c.Embeds() {
			return false
		}
	}
	return true
}

// Images are those that each synthetic prompt holds.
type Images struct {
	Count  int `json:"count"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

// Lengths has either Shares or a Distribution.
type Lengths struct {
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

// Given reports whether the field is in the experiment.
func (l Lengths) Given() bool { return l.Shares != nil || l.Distribution != "" }

// UnmarshalJSON takes a length, a list of shares, or a distribution.
func (l *Lengths) UnmarshalJSON(data []byte) error {
	switch data[0] {
	case '{':
		type plain Lengths
		return json.Unmarshal(data, (*plain)(l))
	case '[':
		return json.Unmarshal(data, &l.Shares)
	}
	return json.Unmarshal(fmt.Appendf(nil, `[{"tokens":%s,"weight":1}]`, data), &l.Shares)
}
