// Package spec has an experiment as plain data, once it is checked and expanded.
// The types mirror the schema, which documents each field.
package spec

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
)

// Experiment is a validated experiment with its matrix expanded.
type Experiment struct {
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Seed        int64             `json:"seed"`
	Margin      float64           `json:"margin"`
	Notes       []string          `json:"notes"`
	SLO         SLO               `json:"slo"`
	Baseline    map[string]string `json:"baseline"`
	Trial       struct {
		Duration Duration `json:"duration"`
		Requests int      `json:"requests"`
		Warmup   Duration `json:"warmup"`
		Timeout  Duration `json:"timeout"`
	} `json:"trial"`
	Stages  Stages `json:"stages"`
	Require struct {
		ContextLength  *int64   `json:"contextLength"`
		MemoryHeadroom *float64 `json:"memoryHeadroom"`
	} `json:"require"`
	Budget struct {
		Duration *Duration `json:"duration"`
		Money    *float64  `json:"money"`
	} `json:"budget"`
	Routers map[string]*Router `json:"routers"`

	// Cells are those not skipped, in natural order of their names.
	Cells []*Cell `json:"-"`
	// Dir is the folder that the experiment's paths are relative to.
	Dir string `json:"-"`
	// Files are the absolute paths of the CUE files that were read, imports included.
	Files []string `json:"-"`
	// Tags are those that Load was given.
	Tags []string `json:"-"`

	// JSON is the experiment with every default and cell spelled out. It holds any secret that the files held.
	JSON []byte `json:"-"`
	// Locate names a field, with the file, line and column where the user wrote it or the nearest thing around it.
	Locate func(path []string) string `json:"-"`
}

// Stages holds the settings of each stage.
type Stages struct {
	Cold struct {
		Starts int      `json:"starts"`
		Idle   Duration `json:"idle"`
	} `json:"cold"`
	Noise struct {
		Repeats int       `json:"repeats"`
		Prompts int       `json:"prompts"`
		Spacing *Duration `json:"spacing"`
	} `json:"noise"`
	Sweep struct {
		Search    bool      `json:"search"`
		Shortcuts bool      `json:"shortcuts"`
		MaxLoad   float64   `json:"maxLoad"`
		Race      bool      `json:"race,omitempty"`
		Within    *Duration `json:"within,omitempty"`
	} `json:"sweep"`
	Quality  map[string]Quality  `json:"quality"`
	Fidelity map[string]Fidelity `json:"fidelity,omitempty"`
	Cost     struct {
		Utilization   float64  `json:"utilization"`
		DemandPerHour *float64 `json:"demandPerHour"`
	} `json:"cost"`
	Composite struct {
		Edges []int64 `json:"edges"`
		Mixes map[string]struct {
			Weights  []float64         `json:"weights"`
			Trace    string            `json:"trace"`
			Columns  map[string]string `json:"columns"`
			Encoding string            `json:"encoding,omitempty"`
		} `json:"mixes"`
	} `json:"composite"`
}

// Quality is one named set of questions and how its answers are scored.
type Quality struct {
	Dataset       string            `json:"dataset"`
	Answers       string            `json:"answers,omitempty"`
	SendSchema    *bool             `json:"sendSchema,omitempty"`
	Columns       map[string]string `json:"columns"`
	Encoding      string            `json:"encoding,omitempty"`
	Scorer        string            `json:"scorer"`
	Pattern       string            `json:"pattern"`
	Command       []string          `json:"command"`
	Workloads     []string          `json:"workloads"`
	Items         int               `json:"items"`
	MaxOutput     int               `json:"maxOutput"`
	Floor         *float64          `json:"floor"`
	RelativeFloor *float64          `json:"relativeFloor"`
}

// IsBaseline reports whether c is what its workload's other cells are compared with.
func (e *Experiment) IsBaseline(c *Cell) bool {
	b := e.Baseline
	return b["model"] == c.Model.Name && b["precision"] == c.Precision.Name &&
		b["serving"] == c.Serving.Name && b["hardware"] == c.Hardware.Name
}

// Errorf makes an error about the field at path, led by where the user wrote it.
func (e *Experiment) Errorf(path []string, format string, args ...any) error {
	if e.Locate == nil {
		return fmt.Errorf(format, args...)
	}
	return fmt.Errorf("%s%w", e.Locate(path), fmt.Errorf(format, args...))
}

// Path resolves one of the experiment's paths.
func (e *Experiment) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.Dir, name)
}

const defaultMaxLoad = 1024

// MaxLoad is the highest load that a sweep of the cell doubles to.
func (e *Experiment) MaxLoad(c *Cell) float64 {
	most := cmp.Or(e.Stages.Sweep.MaxLoad, defaultMaxLoad)
	if c.Workload.Scenario != "server" {
		most = math.Floor(most)
	}
	// More streams than a trial has requests would be a load in name only.
	if n := e.Trial.Requests; n > 0 && c.Workload.Scenario == "concurrent" {
		most = min(most, float64(n))
	}
	return most
}

// HighestLoad is the highest of the cell's given loads, or else MaxLoad.
func (e *Experiment) HighestLoad(c *Cell) float64 {
	if c.Workload.Sweep != nil {
		return slices.Max(c.Workload.Sweep)
	}
	return e.MaxLoad(c)
}
