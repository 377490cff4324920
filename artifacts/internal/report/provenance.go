package report

import (
	"cmp"
	"time"

	"assay/internal/lib/words"
)

func checklist(run *Run, d *reader) section {
	var answers []answer
	for _, item := range run.Checklist {
		answers = append(answers, answer{item[0], cmp.Or(item[1], "not recorded")})
	}
	spent := first(d.rows("select sum(held_s) as held_s, sum(money) as money, max(currency) as currency from spend"))
	if spent.number("held_s") > 0 {
		answers = append(answers, answer{"What measuring took", words.Span(time.Duration(spent.number("held_s")*float64(time.Second))) +
			around(" and ", spent.say("money", words.Figure), " "+spent.text("currency"))})
	}
	return section{"What travels with this result", []block{{Answers: answers}}}
}

func configuration(run *Run, d *reader) section {
	cells := d.rows(`select d.* replace (nullif(cards, 0) as cards, c.slo as slo), c.error, c.context_length from declared_cells d join cells c using (cell) order by d.position`)
	facts := d.rows(`
		select f.* from facts f join cells c using (cell) where not starts_with(fact, 'caveat_')
		qualify event = max(event) over (partition by cell) order by c.position, fact`)
	name := textColumn("Cell", "cell")
	blocks := []block{
		abridged("cells", cells, nil, name, textColumn("Model", "repo"), textColumn("Revision", "revision"), textColumn("Engine", "engine"),
			numbers("Cards", count, "cards"), numbers("Context", count, "context_length"), textColumn("Scenario", "scenario"), textColumn("SLO", "slo")),
		folded("What was declared, and what was found", "facts", facts, name, textColumn("Fact", "fact"),
			textColumn("Declared", "declared"), textColumn("Found", "observed"), textColumn("Status", "status")),
	}
	for _, c := range cells {
		if c.text("error") != "" {
			blocks = append(blocks, block{Fold: "Why " + c.text("cell") + " could not be measured", Code: c.text("error")})
		}
	}
	var inputs []Row
	for _, f := range run.Files {
		if f.Text != "" {
			blocks = append(blocks, block{Fold: f.Path, Code: f.Text, Open: f.SHA256 != "" && len(f.Text) < 8<<10})
		}
		if f.SHA256 != "" {
			inputs = append(inputs, Row{"path": f.Path, "hash": f.SHA256})
		}
	}
	return section{"Configuration", append(blocks, folded("Input files", "inputs", inputs, textColumn("File", "path"), textColumn("SHA-256", "hash")))}
}

// commands hold no word of a user's, since a reader may paste them into a shell.
func commands(run *Run, caveats []Row) section {
	archive := "run-" + run.ID[len(run.ID)-8:] + ".tar.gz"
	code := lines(
		"# Where the run is stored: pack it, to send with this page", "assay export "+run.ID+" -o "+archive,
		"\n# Anywhere: check its hashes, and derive every figure again from the raw requests", "assay audit "+archive,
		"\n# Read its tables", "assay query --run "+archive+" 'from decision'")
	if with(caveats, "kind", "imported") == nil {
		code = lines(code, "\n# Measure it again, and hold the result against this one", "assay run "+archive, "assay compare "+archive+" latest")
	}
	if run.Status == "running" || run.Status == "interrupted" {
		return section{"Reproduce and audit", []block{{Text: "Only a finished run can be exported and audited. `assay run FILE --resume` finishes an interrupted one."}}}
	}
	return section{"Reproduce and audit", []block{{Code: code, Text: "Recorded by assay " + run.Tool + "."}}}
}
