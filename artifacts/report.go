package artifacts

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"assay/artifacts/internal/report"
)

// Report is a page for people to read and forward.
type Report struct{ page *report.Page }

// Write writes the page as "html", which is one file that needs no other, or as "md".
func (p *Report) Write(w io.Writer, format string) error { return p.page.Write(w, format) }

func asReport(page *report.Page, err error) (*Report, error) {
	if err != nil {
		return nil, err
	}
	return &Report{page}, nil
}

// Report is the run's decision, the evidence for it, and how to check it.
func (r *Run) Report(ctx context.Context) (*Report, error) {
	run, err := r.forReport(ctx)
	if err != nil {
		return nil, err
	}
	summaries, err := r.Summaries(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range summaries {
		run.Decisions = append(run.Decisions, report.Decision{Workload: s.Workload, Sentence: s.Sentence, Details: s.Details})
	}
	return asReport(report.OfRun(run))
}

// LeaveReport writes the run's HTML report beside the store's runs, outside its sealed bag, and returns the path.
func (r *Run) LeaveReport(ctx context.Context) (string, error) {
	page, err := r.Report(ctx)
	if err != nil {
		return "", err
	}
	return r.leaveReport(ctx, func(w io.Writer) error { return page.Write(w, "html") })
}

// Report sets out the comparison, and opens with the sentence. Both runs must still be open.
func (c *Comparison) Report(ctx context.Context, sentence string) (*Report, error) {
	verdicts, err := c.Verdicts(ctx)
	if err != nil {
		return nil, err
	}
	both := &report.Comparison{Sentence: sentence, Verdicts: reportRows(verdicts), Unmatched: c.Unmatched}
	if both.A, err = c.a.forReport(ctx); err != nil {
		return nil, err
	}
	if both.B, err = c.b.forReport(ctx); err != nil {
		return nil, err
	}
	return asReport(report.OfComparison(both))
}

// History follows the cost of one cell, named in full, through the runs.
func (u *Union) History(ctx context.Context, cell string) (*Report, error) {
	return asReport(report.OfHistory(u.reportQuery(ctx), cell))
}

func (r *Run) forReport(ctx context.Context) (*report.Run, error) {
	run := &report.Run{
		Query: r.reportQuery(ctx), Experiment: r.Info.Experiment, ID: r.Info.RunID, Commit: r.Info.Commit,
		Dirty: r.Info.Dirty, Status: r.Status(), Tool: r.Info.Tool, Started: r.Info.StartedAt, Files: r.reportedFiles(),
	}
	items, err := r.checklist(ctx)
	for _, item := range items {
		run.Checklist = append(run.Checklist, [2]string{item.Question, item.Answer})
	}
	return run, err
}

// reportedFiles takes texts from the run's own copies, which have had their secrets taken out.
func (r *Run) reportedFiles() []report.File {
	var files []report.File
	for _, source := range r.Info.Sources {
		file := report.File{Path: source.Path, SHA256: source.SHA256}
		if source.Role == "experiment" && source.Stored != "" {
			text, err := r.ReadFile(source.Stored)
			if file.Text = string(text); err != nil {
				file.Text = "The run's copy cannot be read; `assay audit` finds damage."
			}
		}
		files = append(files, file)
	}
	var indented bytes.Buffer
	if resolved, err := r.resolvedExperiment(); err == nil && json.Indent(&indented, resolved, "", " ") == nil {
		files = append(files, report.File{Path: "The experiment with every default and cell spelled out", Text: indented.String()})
	}
	return files
}

func (d *database) reportQuery(ctx context.Context) report.Query {
	return func(sql string) ([]report.Row, error) {
		table, err := d.Query(ctx, sql)
		if err != nil {
			return nil, err
		}
		return reportRows(table), nil
	}
}

func reportRows(table *Table) []report.Row {
	var rows []report.Row
	for _, record := range table.Records() {
		rows = append(rows, report.Row(record))
	}
	return rows
}
