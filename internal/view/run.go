package view

import (
	"fmt"
	"slices"
	"strings"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// Run is a run, with what only a full report says of it.
type Run struct {
	*result.Run
	// Provenance is nil where only the brief page is wanted.
	Provenance *Provenance
	// Full shows every cell of a large run, and not only its finalists.
	Full bool
}

// OfRun is the page of one run: each workload's decision, then each one's evidence, then how to check it.
func OfRun(r Run) Page {
	workloads := workloadsOf(r)
	several := len(workloads) > 1
	decision := Section{Title: "Decision"}
	if several {
		decision.Blocks = append(decision.Blocks, sideBySide(workloads))
	}
	for _, w := range workloads {
		a := answerOf(w)
		opening := Block{Lead: a.sentence, Items: slices.Concat(a.pressing, each(graveCaveats(w), mergedCaveat.labelled))}.inBrief(decisionHeading(w))
		opening.Heading = when(several, "Workload "+w.Name)
		decision.Blocks = append(decision.Blocks, opening, Block{Tiles: tiles(w), Items: a.background}.inBrief(""),
			decisionTable(w), headlines(w), energyAtHeadline(w))
	}
	if r.isLarge() {
		decision.Blocks = append(decision.Blocks, whereTheRestIs(r, workloads))
	}
	var evidence []Section
	for _, w := range withEvidence(r, workloads) {
		s := Section{Title: "Evidence" + when(several, " for workload "+w.Name), Blocks: evidenceFor(w)}
		if several {
			s.Blocks = slices.Insert(s.Blocks, 0, Block{brief: &briefBlock{heading: s.Title}})
		}
		evidence = append(evidence, s)
	}
	return Page{
		Title: r.Experiment, Byline: byline(r.Header), Banners: banners(r.Status, r.Caveats),
		Sections:   slices.Concat([]Section{decision}, evidence, aboutRun(r), pick(r.Provenance != nil, everyCell(workloads), nil)),
		briefTitle: fmt.Sprintf("%s: run %s at %s, %s", r.Experiment, r.ID, ShortCommit(r.Commit, r.Dirty), r.Status),
	}
}

func workloadsOf(r Run) []*workload {
	large := r.isLarge()
	return each(r.Workloads, func(w *result.Workload) *workload {
		if large {
			return showing(w, finalists(w.Cells, keptRows, maxRows), r.Caveats)
		}
		return newWorkload(w, r.Caveats)
	})
}

func evidenceFor(w *workload) []Block {
	var blocks []Block
	var missing []string
	for _, part := range []struct {
		heading, subject string
		Block
	}{
		{"Cost", "cost at the SLO", costEvidence(w)},
		{"Capacity and outcomes", "a sweep of loads", capacityEvidence(w)},
		{"Balance between servers", "", balanceEvidence(w)},
		{"Latency", "latency", latencyEvidence(w)},
		{"Cold beside warm", "cold starts", coldEvidence(w)},
		{"Latency by output length", "latency by output length", lengthsEvidence(w)},
		{"Quality", "quality", qualityEvidence(w)},
		{"Fidelity", "", fidelityEvidence(w)},
		{"The prompts that moved most", "", movedEvidence(w)},
		{"Noise, and gaps to the baseline", "noise", noiseEvidence(w)},
		{"The workload's shape", "the workload's shape", shapeEvidence(w)},
		{"Telemetry and energy", "telemetry", telemetryEvidence(w)},
	} {
		if part.empty() {
			// Embeddings have no output to take the length or the quality of.
			if part.subject != "" && (!w.terms.Embeds || part.subject != "latency by output length" && part.subject != "quality") {
				missing = append(missing, part.subject)
			}
			continue
		}
		part.Heading = part.heading
		blocks = append(blocks, part.Block)
	}
	return append(blocks, Block{Text: around("This run has no figures for: ", strings.Join(missing, "; "), ".")})
}

func byline(h result.Header) string {
	commit := "no commit"
	if isCommit(h.Commit) {
		commit = "commit " + h.Commit[:10] + when(h.Dirty, " with uncommitted inputs")
	}
	return joined(" · ", "Run "+h.ID, commit, h.StartedAt.UTC().Format("2 January 2006, 15:04 UTC"))
}

// isCommit is false for the name that stands in where a run's inputs are in no commit.
func isCommit(name string) bool { return len(name) >= 40 }

// ShortCommit is a commit as a terminal shows it.
func ShortCommit(commit string, dirty bool) string {
	if !isCommit(commit) {
		return commit
	}
	return commit[:9] + when(dirty, " (dirty)")
}

// ShortID is the end of a run's id. Its start is the time, which runs of the same minute share.
func ShortID(id string) string { return id[max(0, len(id)-8):] }

func allNames(r *result.Run) shortNames {
	var cells []string
	for _, w := range r.Workloads {
		for _, c := range w.Cells {
			cells = append(cells, c.Name)
		}
	}
	return words.ShortNames(cells)
}
