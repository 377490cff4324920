package artifacts

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/report"
	"assay/internal/result"
	"assay/internal/row"
	"assay/internal/view"
)

// Summary is the decision on one workload, in words.
type Summary struct {
	Workload string
	// Sentence says what to deploy and why.
	Sentence string
	// Details are what the sentence leaves out: the baseline, the peak's winner, close rivals.
	Details []string
}

// Summaries puts the run's decision into words, workload by workload.
func (r *Run) Summaries(ctx context.Context) ([]Summary, error) {
	decision, err := result.ReadDecision(ctx, forResult(r.Query))
	if err != nil {
		return nil, err
	}
	var summaries []Summary
	for _, w := range decision.Workloads {
		summaries = append(summaries, Summary(view.Summarize(w)))
	}
	return summaries, nil
}

// Verdicts has a row for each metric of each pair of cells, quality included. A gate fails on a row that
// is marked "gates" and whose verdict is "worse" or "unknown", and on any cell in Unmatched.
func (c *Comparison) Verdicts(ctx context.Context) (*Table, error) {
	table, err := result.ReadVerdicts(ctx, forResult(c.Query))
	return (*Table)(table), err
}

// Report is a page for people to read and forward.
type Report struct{ page *view.Page }

var renderers = map[string]view.Renderer{"html": report.HTML{}, "md": report.Markdown{}}

// Write writes the page as "html", which is one file that needs no other, or as "md".
func (p *Report) Write(w io.Writer, format string) error {
	renderer, ok := renderers[format]
	if !ok {
		return fmt.Errorf("a report is html or md, not %q", format)
	}
	return renderer.Render(w, *p.page)
}

// Report is the run's decision, the evidence for it, and how to check it. Of more than 50 cells, only the finalists have their evidence.
func (r *Run) Report(ctx context.Context) (*Report, error) { return r.report(ctx, false) }

// FullReport is Report with the evidence for every cell, however many there are.
func (r *Run) FullReport(ctx context.Context) (*Report, error) { return r.report(ctx, true) }

func (r *Run) report(ctx context.Context, full bool) (*Report, error) {
	run, err := r.reported(ctx)
	if err != nil {
		return nil, err
	}
	run.Full = full
	if err := run.ReadDetail(ctx, forResult(r.Query), view.FeaturedCells(run)); err != nil {
		return nil, err
	}
	page := view.OfRun(run)
	r.addHistory(ctx, &page, run.Run)
	r.addExplorer(ctx, &page, run)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return &Report{&page}, nil
}

// LeaveReport writes the run's HTML report beside the store's runs, outside its sealed bag, and returns its path or its URL.
func (r *Run) LeaveReport(ctx context.Context) (string, error) {
	page, err := r.Report(ctx)
	if err != nil {
		return "", err
	}
	return r.store.leave(layout.Report(r.Info.RunID), func(w io.Writer) error { return page.Write(w, "html") })
}

// Report sets out the comparison, and opens with the sentence. Both runs must still be open.
func (c *Comparison) Report(ctx context.Context, sentence string) (*Report, error) {
	found, err := result.ReadComparison(ctx, forResult(c.Query))
	if err != nil {
		return nil, err
	}
	both := view.Comparison{Comparison: found, Unmatched: c.Unmatched}
	if both.A, err = c.a.reported(ctx); err != nil {
		return nil, err
	}
	if both.B, err = c.b.reported(ctx); err != nil {
		return nil, err
	}
	return &Report{new(view.OfComparison(both, sentence))}, nil
}

func (r *Run) reported(ctx context.Context) (view.Run, error) {
	query := forResult(r.Query)
	run, err := result.ReadRun(ctx, query)
	if err != nil {
		return view.Run{}, err
	}
	p := &view.Provenance{Origin: r.reportedOrigin(), Files: r.reportedFiles()}
	if p.Checklist, err = result.ReadChecklist(ctx, query); err != nil {
		return view.Run{}, err
	}
	if p.Configuration, err = result.ReadConfiguration(ctx, query); err != nil {
		return view.Run{}, err
	}
	var indented bytes.Buffer
	if resolved, err := r.resolvedExperiment(); err == nil && json.Indent(&indented, resolved, "", " ") == nil {
		p.Resolved = indented.String()
	}
	return view.Run{Run: run, Provenance: p}, nil
}

func (r *Run) reportedOrigin() view.Origin {
	i := r.Info
	return view.Origin{Commit: i.Commit, Remote: i.Remote, Dirty: i.Dirty, Tags: i.Tags, Seed: i.Seed, Tool: i.Tool}
}

// reportedFiles takes texts from the run's own copies, which have had their secrets taken out.
func (r *Run) reportedFiles() []view.File {
	var files []view.File
	for _, source := range r.Info.Sources {
		file := view.File{Path: source.Path, SHA256: source.SHA256}
		if source.Role == "experiment" && source.Stored != "" {
			text, err := r.ReadFile(source.Stored)
			file.Text, file.Unreadable = string(text), err != nil
		}
		files = append(files, file)
	}
	return files
}

type checkItem = view.CheckItem

// checklist answers, from the run's data, what a reader must know beside any result.
func (r *Run) checklist(ctx context.Context) ([]checkItem, error) {
	answers, err := result.ReadChecklist(ctx, forResult(r.Query))
	if err != nil {
		return nil, err
	}
	return view.Checklist(answers, r.reportedOrigin()), nil
}

func forResult(query func(context.Context, string) (*Table, error)) row.Query {
	return func(ctx context.Context, sql string) (*row.Table, error) {
		table, err := query(ctx, sql)
		return (*row.Table)(table), err
	}
}
