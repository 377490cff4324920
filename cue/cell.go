package cue

import (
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

// Duration is a length of time, written as in "1m30s".
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	return err
}
