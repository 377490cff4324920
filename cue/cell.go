package cue

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Cell is one point of model × precision × serving × hardware × workload.
type Cell struct {
	// Name is the five names joined by "/".
	Name  string `json:"-"`
	Model struct {
		Name     string `json:"name"`
		Repo     string `json:"repo"`
		Revision string `json:"revision"`
		ServedAs string `json:"servedAs"`
	} `json:"model"`
	Precision struct {
		Name   string `json:"name"`
		Format string `json:"format"`
		Flags  flags  `json:"flags"`
	} `json:"precision"`
	Serving    Serving  `json:"serving"`
	Hardware   Hardware `json:"hardware"`
	Workload   Workload `json:"workload"`
	Flags      flags    `json:"flags"`
	Checkpoint struct {
		Repo     string `json:"repo"`
		Revision string `json:"revision"`
		Path     string `json:"path"`
	} `json:"checkpoint"`
	// Engine is the library entry that Serving.Engine names.
	Engine *Engine `json:"-"`
}

// Serving says how a cell's server is reached or launched, and what requests carry.
type Serving struct {
	Name         string            `json:"name"`
	Engine       string            `json:"engine"`
	URL          string            `json:"url"`
	Command      []string          `json:"command"`
	Wrap         []string          `json:"wrap"`
	Flags        flags             `json:"flags"`
	Env          map[string]string `json:"env"`
	StartTimeout Duration          `json:"startTimeout"`
	API          string            `json:"api"`
	APIKeyEnv    string            `json:"apiKeyEnv"`
	ForceLength  *bool             `json:"forceLength"`
	Body         map[string]any    `json:"body"`
}

// Hardware is the system under test and its price.
type Hardware struct {
	Name          string `json:"name"`
	Accelerator   string `json:"accelerator"`
	Count         int64  `json:"count"`
	Instance      string `json:"instance"`
	Interruptible *bool  `json:"interruptible"`
	Availability  string `json:"availability"`
	Price         *struct {
		PerHour *float64 `json:"perHour"`
		Owned   *struct {
			Purchase        float64  `json:"purchase"`
			LifetimeYears   float64  `json:"lifetimeYears"`
			PowerKW         *float64 `json:"powerKW"`
			PerKWh          *float64 `json:"perKWh"`
			PUE             float64  `json:"pue"`
			OverheadPerYear float64  `json:"overheadPerYear"`
		} `json:"owned"`
		PerMillionInput  *float64 `json:"perMillionInput"`
		PerMillionOutput *float64 `json:"perMillionOutput"`
		Currency         string   `json:"currency"`
		Basis            string   `json:"basis"`
	} `json:"price"`
	Slurm map[string]any `json:"slurm"`
}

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

// Attached reports whether the cell's server is already running, at Serving.URL.
func (c *Cell) Attached() bool { return c.Serving.URL != "" }

// Forced reports whether the server is told to generate up to the cap.
func (c *Cell) Forced() bool {
	if c.Serving.ForceLength != nil {
		return *c.Serving.ForceLength
	}
	return c.Engine.ForceLength != nil && c.Engine.ForceLength.Default
}

// Args are the flags of the precision, the serving entry and the cell, in that
// order. A flag that a later one of them sets again is given once, with the later value.
func (c *Cell) Args() []string {
	var args []string
	layers := []flags{c.Precision.Flags, c.Serving.Flags, c.Flags}
	for i, layer := range layers {
		for _, name := range slices.Sorted(maps.Keys(layer)) {
			if slices.ContainsFunc(layers[i+1:], func(later flags) bool { return later[name] != nil }) {
				continue
			}
			switch value := layer[name].(type) {
			case bool:
				if value {
					args = append(args, name)
				}
			case []any:
				args = append(args, name)
				for _, item := range value {
					args = append(args, fmt.Sprint(item))
				}
			default:
				args = append(args, name, fmt.Sprint(value))
			}
		}
	}
	return args
}

// Numbers stay json.Number, so that a flag is passed as it was written.
type flags map[string]any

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

// Duration is a length of time, written as in "1m30s".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	return err
}
