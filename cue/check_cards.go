package cue

import (
	"slices"

	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/words"
	"assay/internal/spec"
)

// cards refuses a server that picks more or fewer cards than its hardware is priced for.
func (c *checker) cards(cell *spec.Cell) {
	if cell.Attached() || cell.Engine.Simulated {
		return
	}
	s, need := cell.Serving, gpu.Need{Accelerator: cell.Hardware.Accelerator, Count: int(cell.Hardware.Count)}
	count, picks := gpu.Named(slices.Concat(s.Wrap, s.Command))
	path := cell.Path("serving", "command")
	if _, inWrap := gpu.Named(s.Wrap); inWrap {
		path = cell.Path("serving", "wrap")
	}
	if value, set := s.Env[gpu.VisibleVariable]; set {
		count, picks, path = len(gpu.Entries(value)), true, cell.Path("serving", "env", gpu.VisibleVariable)
	} else if value, set := cell.Engine.Env[gpu.VisibleVariable]; set {
		count, picks, path = len(gpu.Entries(value)), true, at("engines", s.Engine, "env", gpu.VisibleVariable)
	}
	// No card at all is how a server is kept on the CPU.
	if picks && count != need.Count && (count > 0 || need.Declared()) {
		c.refuse(path, "gives the server %s, but hardware %q has count: %d; correct one, or leave the choice of cards to assay",
			words.Plural(count, "card"), cell.Hardware.Name, need.Count)
	}
}
