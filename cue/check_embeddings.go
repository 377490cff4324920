package cue

import (
	"maps"
	"slices"

	"assay/internal/spec"
)

// embeddings refuses what is about a reply's text or tokens, since a list of vectors has neither.
func (c *checker) embeddings(cell *spec.Cell) {
	if !cell.Embeds() {
		return
	}
	const noOutput = `does not apply to api "embeddings", which has no output`
	s, w := cell.Serving, cell.Workload
	if cell.Forced() {
		c.refuse(cell.Path("serving", "forceLength"), noOutput+"; remove it")
	}
	if s.CapField != "" {
		c.refuse(cell.Path("serving", "capField"), noOutput+"; remove it")
	}
	if s.NormalFinish != nil {
		c.refuse(cell.Path("serving", "normalFinish"), noOutput+"; remove it")
	}
	slo, path, remedy := &c.SLO, at("slo"), "remove it, or give the workload an slo of its own with only e2e"
	if w.SLO != nil && len(w.SLO.Limits()) > 0 {
		slo, path, remedy = w.SLO, cell.Path("workload", "slo"), "use e2e"
	}
	for _, name := range slices.Sorted(maps.Keys(slo.Limits())) {
		if name != "e2e" {
			c.refuse(append(slices.Clone(path), name), noOutput+"; %s", remedy)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Stages.Quality)) {
		if q := c.Stages.Quality[name]; q.Workloads == nil || slices.Contains(q.Workloads, w.Name) {
			c.refuse(at("stages", "quality", name), noOutput+"; remove it, or give it workloads other than %q", w.Name)
		}
	}
}

// embeddingsApart refuses a workload that some cells embed and others answer.
func (c *checker) embeddingsApart() {
	firstText := map[string]string{}
	for _, cell := range slices.Backward(c.Cells) {
		if !cell.Embeds() {
			firstText[cell.Workload.Name] = cell.Name
		}
	}
	for _, cell := range c.Cells {
		if other := firstText[cell.Workload.Name]; cell.Embeds() && other != "" {
			c.refuse(cell.Path("workload"), "would rank embeddings against the text of cell %s; give each a workload of its own, and skip the other cells", other)
		}
	}
}
