package artifacts

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/record"
	"assay/internal/row"
)

// cellRecord implements record.CellRecord.
type cellRecord struct {
	w *writer
	// cell is the name that its rows bear, and askedFor that by which its queries know it. They differ for a twin.
	cell, askedFor string
	trials         []row.Trial
	events         []row.Event
	// files are the cell's own, and shared are those of the whole run.
	files, shared layout.Files
	// noting is for the files of one trial, which are stored side by side.
	noting sync.Mutex
}

func (w *writer) Cells(cells []string) (map[string]record.CellRecord, error) {
	counted, _, err := w.rawFiles()
	if err != nil {
		return nil, err
	}
	measuredAs, err := w.measuredAs()
	if err != nil {
		return nil, err
	}
	byOwner := map[string]layout.Files{"": {}}
	for _, cell := range cells {
		byOwner[layout.CellKey(measuredAs(cell))] = layout.Files{}
	}
	for table, names := range counted {
		for _, name := range names {
			if files := byOwner[layout.Owner(name)]; files != nil {
				files[table] = append(files[table], name)
			}
		}
	}
	// Fetched a cell at a time, these would take two round trips for each.
	var needed []string
	for _, cell := range cells {
		own := byOwner[layout.CellKey(measuredAs(cell))]
		needed = append(append(needed, own[layout.RawTableOf[row.Trial]().Name]...), own[layout.RawTableOf[row.Event]().Name]...)
	}
	if _, err := storage.LocalPaths(context.Background(), w.files, needed); err != nil {
		return nil, err
	}
	records := map[string]record.CellRecord{}
	for _, cell := range cells {
		c := &cellRecord{w: w, cell: measuredAs(cell), askedFor: cell, files: byOwner[layout.CellKey(measuredAs(cell))], shared: byOwner[""]}
		if err := cmp.Or(readRows(w.Run, c.files, &c.trials), readRows(w.Run, c.files, &c.events)); err != nil {
			return nil, err
		}
		records[cell] = c
	}
	return records, nil
}

func (c *cellRecord) Trials() []row.Trial { return c.trials }
func (c *cellRecord) Events() []row.Event { return c.events }

func (c *cellRecord) Log() (io.WriteCloser, error) { return c.w.files.Append(layout.ServerLog(c.cell)) }

// addFile writes rows of the cell under a name.
func addFile[T any](c *cellRecord, name string, rows []T) error {
	table := layout.RawTableOf[T]()
	err := c.w.raw().write(table, name, func(add func(any) error) error {
		return row.StreamOf(rows)(func(r *T) error { return add(r) })
	})
	return c.note(table, name, err)
}

// note adds a file to the cell's own, unless storing it has failed.
func (c *cellRecord) note(table layout.RawTable, name string, failure error) error {
	if failure == nil {
		c.noting.Lock()
		defer c.noting.Unlock()
		c.files[table.Name] = append(c.files[table.Name], name)
	}
	return failure
}

// addRows writes the rows, if there are any, that belong to the trial or the event of that number.
func addRows[T any](c *cellRecord, number int64, rows ...T) error {
	if len(rows) == 0 {
		return nil
	}
	return addFile(c, layout.RawTableOf[T]().File(c.cell, number), rows)
}

func (c *cellRecord) AddEvent(event row.Event, facts ...row.Fact) error {
	event.Cell, event.Event = c.cell, int64(len(c.events))+1
	for i := range facts {
		facts[i].Cell, facts[i].Event = c.cell, event.Event
	}
	if err := addRows(c, event.Event, facts...); err != nil {
		return err
	}
	if err := addRows(c, event.Event, event); err != nil {
		return err
	}
	c.events = append(c.events, event)
	return nil
}

func (c *cellRecord) filesOf(trial int64) layout.Files {
	files := layout.Files{}
	for _, table := range layout.RawTables {
		if table.Written == layout.WithTrial || table.Written == layout.AfterTrial {
			files[table.Name] = layout.OfTrial(c.files[table.Name], c.cell, trial)
		}
	}
	return files
}

func (c *cellRecord) Outputs(trial int64) (outputs []row.Output, scores []row.Score, err error) {
	files := c.filesOf(trial)
	err = cmp.Or(readRows(c.w.Run, files, &outputs), readRows(c.w.Run, files, &scores))
	for i := range scores {
		scores[i].ScorerVersion = cmp.Or(scores[i].ScorerVersion, firstScorerVersion)
	}
	return outputs, scores, err
}

func (c *cellRecord) Score(trial int64, scores []row.Score) error {
	table := layout.RawTableOf[row.Score]()
	revision := int64(len(c.filesOf(trial)[table.Name])) + 1
	for i := range scores {
		scores[i].Cell, scores[i].Trial, scores[i].Revision = c.cell, trial, revision
	}
	return addFile(c, table.Revision(c.cell, trial, revision), scores)
}

func (c *cellRecord) Only(keep func(row.Trial) bool, others ...record.CellRecord) row.Query {
	files := layout.Files{}
	for table, names := range c.shared {
		files[table] = slices.Clone(names)
	}
	c.addKept(files, keep)
	cells := []string{c.askedFor}
	for _, other := range others {
		other.(*cellRecord).addKept(files, keep)
		cells = append(cells, other.(*cellRecord).askedFor)
	}
	return func(ctx context.Context, sql string) (*row.Table, error) {
		return queryRaw(ctx, c.w.Run, files, sql, cells...)
	}
}

// addKept adds the files of every event, and of the trials that keep accepts.
func (c *cellRecord) addKept(files layout.Files, keep func(row.Trial) bool) {
	for _, table := range layout.RawTables {
		if table.Written == layout.WithEvent {
			files[table.Name] = append(files[table.Name], c.files[table.Name]...)
		}
	}
	for _, trial := range c.trials {
		if keep(trial) {
			for table, names := range c.filesOf(trial.Trial) {
				files[table] = append(files[table], names...)
			}
		}
	}
}

// trialWriter implements record.Trial.
type trialWriter struct {
	cell     *cellRecord
	trial    row.Trial
	name     string
	requests *rawFile
	logprobs []row.Logprob
}

func (c *cellRecord) Begin(stage string, load float64) (_ record.Trial, err error) {
	t := &trialWriter{cell: c, trial: row.Trial{Cell: c.cell, Trial: int64(len(c.trials)) + 1, Stage: stage, Load: load}}
	table := layout.RawTableOf[row.Request]()
	t.name = table.File(c.cell, t.trial.Trial)
	if t.requests, err = c.w.raw().create(table, t.name); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *trialWriter) Add(request *row.Request) error {
	request.Cell, request.Trial, request.Stage, request.Load = t.trial.Cell, t.trial.Trial, t.trial.Stage, t.trial.Load
	return t.requests.add(request)
}

func (t *trialWriter) SetLogprobs(rows []row.Logprob) {
	for i := range rows {
		rows[i].Cell, rows[i].Trial = t.trial.Cell, t.trial.Trial
	}
	t.logprobs = rows
}

func (t *trialWriter) Finish(trial row.Trial, outputs []row.Output, samples []row.Sample) (row.Trial, error) {
	c := t.cell
	trial.Cell, trial.Trial, trial.Stage, trial.Load = t.trial.Cell, t.trial.Trial, t.trial.Stage, t.trial.Load
	for i := range outputs {
		outputs[i].Cell, outputs[i].Trial = trial.Cell, trial.Trial
	}
	for i := range samples {
		samples[i].Cell, samples[i].Trial = trial.Cell, trial.Trial
	}
	if err := c.w.together(
		func() error { return c.note(layout.RawTableOf[row.Request](), t.name, t.requests.commit()) },
		func() error { return addRows(c, trial.Trial, outputs...) },
		func() error { return addRows(c, trial.Trial, t.logprobs...) },
		func() error { return addRows(c, trial.Trial, samples...) },
	); err != nil {
		return trial, err
	}
	name := layout.RawTableOf[row.Trial]().File(c.cell, trial.Trial)
	if err := c.w.complete(name, func() error { return addRows(c, trial.Trial, trial) }); err != nil {
		return trial, err
	}
	c.trials = append(c.trials, trial)
	return trial, nil
}
