package artifacts

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"assay/internal/lib/durable"
	"assay/internal/record"
	"assay/internal/row"
)

// ledger implements record.CellRecord.
type ledger struct {
	trials []row.Trial
	events []row.Event

	w    *writer
	cell string
	// files has the cell's own files, and those of the declaration, by table.
	files map[string][]string
}

func (w *writer) Cells(cells []string) (map[string]record.CellRecord, error) {
	ledgers, byKey := map[string]record.CellRecord{}, map[string]*ledger{}
	for _, cell := range cells {
		l := &ledger{w: w, cell: cell, files: map[string][]string{}}
		ledgers[cell], byKey[cellKey(cell)] = l, l
	}
	for table, paths := range allRawFiles(w.dir) {
		for _, path := range paths {
			key, _, _ := strings.Cut(filepath.Base(path), ".")
			if l := byKey[key]; l != nil {
				l.files[table] = append(l.files[table], path)
			}
		}
	}
	for _, l := range byKey {
		if err := cmp.Or(readInto(&l.trials, l.files["trials"]), readInto(&l.events, l.files["events"])); err != nil {
			return nil, err
		}
	}
	return ledgers, nil
}

func (l *ledger) Trials() []row.Trial { return l.trials }
func (l *ledger) Events() []row.Event { return l.events }

func (l *ledger) write(table, name string, rows fill) error {
	if err := l.w.writeRaw(table, name, rows); err != nil {
		return err
	}
	l.files[table] = append(l.files[table], l.w.rawPath(table, name))
	return nil
}

func (l *ledger) AddEvent(event row.Event, facts ...row.Fact) error {
	event.Cell, event.Event = l.cell, int64(len(l.events))+1
	name := numbered(l.cell, event.Event)
	for i := range facts {
		facts[i].Cell, facts[i].Event = l.cell, event.Event
	}
	if len(facts) > 0 {
		if err := l.write("facts", name, rowsOf(facts)); err != nil {
			return err
		}
	}
	if err := l.write("events", name, rowsOf([]row.Event{event})); err != nil {
		return err
	}
	l.events = append(l.events, event)
	return nil
}

func (l *ledger) Log() (io.WriteCloser, error) {
	path := filepath.Join(l.w.dir, "data", "logs", cellKey(l.cell)+".log")
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, durable.Wrap(path, err)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, durable.Wrap(path, err)
	}
	return syncedFile{f}, nil
}

type syncedFile struct{ *os.File }

func (f syncedFile) Close() error { return durable.Wrap(f.Name(), cmp.Or(f.Sync(), f.File.Close())) }

func (l *ledger) filesOf(table string, trial int64) []string {
	prefix := numbered(l.cell, trial) + "."
	return slices.DeleteFunc(slices.Clone(l.files[table]), func(path string) bool { return !strings.HasPrefix(filepath.Base(path), prefix) })
}

// kept lists a table's files, leaving out those of the trials that keep refuses.
func (l *ledger) kept(table string, keep func(row.Trial) bool) (paths []string) {
	if table == "events" || table == "facts" {
		return l.files[table]
	}
	for _, trial := range l.trials {
		if keep(trial) {
			paths = append(paths, l.filesOf(table, trial.Trial)...)
		}
	}
	return paths
}

func (l *ledger) Outputs(trial int64) (outputs []row.Output, scores []row.Score, err error) {
	err = cmp.Or(readInto(&outputs, l.filesOf("outputs", trial)), readInto(&scores, l.filesOf("scores", trial)))
	return outputs, scores, err
}

func (l *ledger) Score(trial int64, scores []row.Score) error {
	revision := int64(len(l.filesOf("scores", trial))) + 1
	for i := range scores {
		scores[i].Cell, scores[i].Trial, scores[i].Revision = l.cell, trial, revision
	}
	return l.write("scores", fmt.Sprintf("%s.%03d", numbered(l.cell, trial), revision), rowsOf(scores))
}
