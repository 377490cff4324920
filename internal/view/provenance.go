package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/result"
)

// Provenance is what lets a reader check a run, and make it again.
type Provenance struct {
	Origin        Origin
	Checklist     result.Checklist
	Configuration result.Configuration
	Files         []File
	// Resolved is the experiment with every default and cell spelled out, if the run keeps it.
	Resolved string
}

// Origin is what a run was made from, and by which version of assay.
type Origin struct {
	Commit, Remote string
	Dirty          bool
	Tags           []string
	Seed           int64
	Tool           string
}

// File is one input. Only those that configure the experiment have their text.
type File struct {
	Path, SHA256, Text string
	Unreadable         bool
}

// aboutRun is the end of a run's page.
func aboutRun(r Run) []Section {
	travels := Section{"What travels with this result", []Block{
		Block{Text: saySpend(r.Spend)}.inBrief(""),
		Block{Text: around(capital(notRecorded)+", since the run is older than these tables: ", strings.Join(r.NotRecorded, ", "), ".")}.inBrief(""),
		everyCaveat(r),
	}}
	p := r.Provenance
	if p == nil {
		return []Section{travels}
	}
	var cut []Block
	if r.isLarge() {
		p = ofFinalists(r, workloadsOf(r))
		cut = []Block{{Text: "Of so many cells, only finalists and the first that are in error are listed here."}}
	}
	answers := Checklist(p.Checklist, p.Origin)
	for i := range answers {
		answers[i].Answer = cmp.Or(answers[i].Answer, notRecorded)
	}
	travels.Blocks = slices.Insert(travels.Blocks, 0, Block{Answers: answers})
	return []Section{
		travels,
		{"Configuration", slices.Concat(cut, configuration(p.Configuration), inputFiles(p))},
		{"Reproduce and audit", []Block{commands(r.Header, p)}},
	}
}

func saySpend(s result.Spend) string {
	held := words.Span(time.Duration(s.Seconds * float64(time.Second)))
	return when(s.Seconds > 0, "Measuring took "+held+around(" and ", Plain.say(s.Money), " "+s.Currency)+".")
}

func configuration(c result.Configuration) []Block {
	cells, facts := &Table{Kind: "cells"}, &Table{Kind: "facts"}
	var errors []Block
	for _, cell := range c.Cells {
		cells.add(Row{},
			text("Cell", cell.Cell),
			text("Model", cell.Repo),
			text("Revision", cell.Revision),
			text("Engine", cell.Engine),
			text("Deployment", sayDeployment(cell.Deployment)),
			count("Cards", cell.Cards),
			count("Context", cell.ContextLength),
			text("Scenario", cell.Scenario),
			text("SLO", cell.SLO))
		if cell.Error != "" {
			errors = append(errors, Block{Fold: "Why " + cell.Cell + " could not be measured", Code: cell.Error})
		}
	}
	for _, f := range c.Facts {
		facts.add(Row{}, text("Cell", f.Cell), text("Fact", f.Name), text("Declared", f.Declared), text("Found", f.Observed), text("Status", f.Status))
	}
	return append([]Block{abridged(cells), folded("What was declared, and what was found", facts)}, errors...)
}

// openFileBytes is the longest that a file may be and still be shown unfolded.
const openFileBytes = 8 << 10

func inputFiles(p *Provenance) []Block {
	var blocks []Block
	hashes := &Table{Kind: "inputs"}
	for _, f := range p.Files {
		if f.Unreadable {
			f.Text = "The run's copy cannot be read; `assay audit` finds damage."
		}
		if f.Text != "" {
			blocks = append(blocks, Block{Fold: f.Path, Code: f.Text, Open: len(f.Text) < openFileBytes})
		}
		hashes.add(Row{}, text("File", f.Path), text("SHA-256", f.SHA256))
	}
	if p.Resolved != "" {
		blocks = append(blocks, Block{Fold: "The experiment with every default and cell spelled out", Code: p.Resolved})
	}
	return append(blocks, folded("Input files", hashes))
}

// commands hold no word of a user's, since a reader may paste them into a shell.
func commands(h result.Header, p *Provenance) Block {
	if isUnfinished(h.Status) {
		return Block{Text: "Only a finished run can be exported and audited. `assay run FILE --resume` finishes an interrupted one."}
	}
	archive := "run-" + ShortID(h.ID) + ".tar.gz"
	code := lines(
		"# Where the run is stored: pack it, to send with this page", "assay export "+h.ID+" -o "+archive,
		"\n# Anywhere: check its hashes, and derive every figure again from the raw requests", "assay audit "+archive,
		"\n# Read its tables", "assay query --run "+archive+" 'from decision'")
	if !p.Checklist.Imported {
		code = lines(code, "\n# Measure it again, and hold the result against this one", "assay run "+archive, "assay compare "+archive+" latest")
	}
	return Block{Code: code, Text: "Recorded by assay " + p.Origin.Tool + "."}
}
