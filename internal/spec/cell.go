package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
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
		Flags  Flags  `json:"flags"`
	} `json:"precision"`
	Serving    Serving  `json:"serving"`
	Hardware   Hardware `json:"hardware"`
	Workload   Workload `json:"workload"`
	Flags      Flags    `json:"flags"`
	Checkpoint struct {
		Repo     string `json:"repo"`
		Revision string `json:"revision"`
		Path     string `json:"path"`
	} `json:"checkpoint"`
	// Engine is the library entry that Serving.Engine names.
	Engine *Engine `json:"-"`
	// Router is what stands in front of the servers, or nil.
	Router *Router `json:"-"`
}

// Repo is the repo that the server loads: the checkpoint's, or else the model's.
func (c *Cell) Repo() string { return cmp.Or(c.Checkpoint.Repo, c.Model.Repo) }

// Revision is the revision that goes with Repo.
func (c *Cell) Revision() string { return cmp.Or(c.Checkpoint.Revision, c.Model.Revision) }

// Args are the flags of the precision, the serving entry and the cell, in that
// order. A flag that a later one of them sets again is given once, with the later value.
func (c *Cell) Args() []string {
	var args []string
	layers := []Flags{c.Precision.Flags, c.Serving.Flags, c.Flags}
	for i, layer := range layers {
		for _, name := range slices.Sorted(maps.Keys(layer)) {
			if slices.ContainsFunc(layers[i+1:], func(later Flags) bool { return later[name] != nil }) {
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

// Flags are a server's options. Numbers stay json.Number, so that a flag is passed as it was written.
type Flags map[string]any

// Duration is a length of time, written as in "1m30s".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	return err
}

// Axes are the parts of a cell's name, in order.
var Axes = []string{"model", "precision", "serving", "hardware", "workload"}

// Path is where a field of one of the cell's axes is written, for Errorf.
func (c *Cell) Path(axis string, field ...string) []string {
	name := strings.Split(c.Name, "/")[slices.Index(Axes, axis)]
	return append([]string{"matrix", axis, name}, field...)
}
