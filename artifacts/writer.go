package artifacts

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"assay/artifacts/internal/bag"
	"assay/artifacts/internal/columnar"
	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
	"assay/internal/lib/durable"
	"assay/internal/lib/interrupt"
	"assay/internal/lib/version"
	"assay/internal/record"
	"assay/internal/row"
)

// writer implements record.Writer.
type writer struct {
	*Run
	// held is the run's lock. A batch job's writer has none.
	held storage.Lock
	// release ends the hold that makes an interrupt wait for the writer's servers and jobs to be stopped.
	release func()
}

func (w *writer) Method() int { return w.Info.Method }

func (w *writer) raw() rawWriter {
	return rawWriter{w.files, columnar.Key{Commit: w.Info.Commit, RunID: w.Info.RunID}}
}

// lock makes this process the one that writes a run. It finds an unwritable or full store before anything is measured.
func (s *Store) lock(run *Run) (*writer, error) {
	held, err := s.files.Lock(context.Background(), layout.Lock(run.Info.RunID))
	if errors.Is(err, storage.ErrLocked) {
		return nil, fmt.Errorf("run %s is still going on in another process; wait for it, or stop it", run.Info.RunID)
	} else if err != nil {
		return nil, err
	}
	if err := s.ignoreInGit(); err != nil {
		held.Unlock()
		return nil, err
	}
	run.files = storage.Guarded(run.files, held.Held)
	return &writer{Run: run, held: held}, nil
}

// create starts a run, which appears in the store whole or not at all. It fills in the versions, the id and
// the time of info. The originals are named from the data folder. With a parent, the run inherits that run's measurements.
func (s *Store) create(info Info, d *row.Declaration, originals map[string][]byte, parent *Run) (*writer, error) {
	return s.createWith(info, d, originals, inheritance{from: parent})
}

func (s *Store) createWith(info Info, d *row.Declaration, originals map[string][]byte, h inheritance) (*writer, error) {
	info.Format, info.Method, info.Tool, info.DuckDB = formatVersion, cmp.Or(info.Method, methodVersion), version.Tool(), version.DuckDB()
	info.RunID, info.StartedAt = uuid.Must(uuid.NewV7()).String(), time.Now().UTC().Truncate(time.Microsecond)
	info.Commit = cmp.Or(info.Commit, noCommit)
	if h.from != nil && h.cells == nil {
		if err := info.descendFrom(h.from); err != nil {
			return nil, err
		}
	}
	d.Experiment.StartedAt, d.Experiment.Method, d.Experiment.ParentRunID = info.StartedAt, int64(info.Method), info.Parent
	d.Experiment.ReusedRuns = info.Reused
	info.Twins = slices.ContainsFunc(d.Cells, func(c row.Cell) bool { return c.MeasuredAs != "" })

	folder := layout.Run(info.Commit, info.RunID)
	w, err := s.lock(s.newRun(info, s.files.Sub(folder)))
	if err != nil {
		return nil, err
	}
	w.home = s.files
	// Until the hold is taken, an interrupt ends the program, and must leave no run that measured nothing.
	for _, path := range []string{s.files.Location(folder), s.files.Location(layout.Lock(info.RunID))} {
		if !storage.Remote(s.files) {
			interrupt.Temporary(path)
			defer interrupt.Forget(path)
		}
	}
	if err := s.files.CreateFolder(folder, layout.Info, func(files storage.Backend) error { return w.begin(files, d, originals, h) }); err != nil {
		w.Discard()
		return nil, err
	}
	w.release = interrupt.Hold()
	return w, nil
}

func (info *Info) descendFrom(parent *Run) (err error) {
	if err := parent.checkMethod(); err != nil {
		return err
	}
	info.Method, info.Reused = parent.Info.Method, parent.Info.Reused
	// Sealing would give damaged rows fresh hashes, and so hide the damage.
	if err := parent.Verify(); err != nil {
		return err
	}
	info.Parent, info.Ancestors = parent.Info.RunID, append([]string{parent.Info.RunID}, parent.Info.Ancestors...)
	info.ParentDigest, err = bag.Digest(parent.files)
	return err
}

// begin writes what a run starts with into its folder, which does not show yet.
func (w *writer) begin(files storage.Backend, d *row.Declaration, originals map[string][]byte, h inheritance) error {
	infoJSON, err := json.MarshalIndent(w.Info, "", "  ")
	if err != nil {
		return err
	}
	if err := storage.PutBytes(files, layout.Info, storage.ReadOnly, append(infoJSON, '\n')); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(originals)) {
		if err := storage.PutBytes(files, layout.Data(name), storage.ReadOnly, originals[name]); err != nil {
			return err
		}
	}
	if err := (rawWriter{files: files, key: w.raw().key}).declare(d); err != nil || h.from == nil {
		return err
	}
	if err := inherit(files, h); err != nil {
		return err
	}
	// A parent from an archive may bring a retraction that this store has not heard of.
	for _, change := range h.from.Retractions {
		if err := w.store.logChange(change); err != nil {
			return err
		}
	}
	w.Retractions = h.from.Retractions
	return nil
}

func inherit(into storage.Backend, h inheritance) error {
	parent, nameOf := h.from, h.nameOf()
	counted, _, err := parent.rawFiles()
	if err != nil {
		return err
	}
	for _, table := range layout.RawTables {
		names := slices.DeleteFunc(counted[table.Name], func(name string) bool { return nameOf(table.Name, name) == "" })
		paths, err := storage.LocalPaths(context.Background(), parent.files, names)
		for i := 0; err == nil && i < len(names); i++ {
			err = storage.Share(into, nameOf(table.Name, names[i]), paths[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// reopen goes on with an unsealed run of this store, and clears away what a crash left half done.
// With a claim, others may be writing the run too, and only the claimed cells' files are touched.
func (s *Store) reopen(run *Run, claim *record.Claim) (*writer, error) {
	if err := run.checkMethod(); err != nil {
		return nil, err
	}
	if claim != nil && claim.Lease != nil {
		return run.join(claim)
	}
	w, err := s.lock(run)
	if err != nil {
		return nil, err
	}
	w.release = interrupt.Hold()
	switch {
	case run.Sealed():
		err = fmt.Errorf("run %s has just finished", run.Info.RunID)
	case claim == nil:
		err = w.removeLeftovers()
	default:
		err = w.RemoveOrphansOf(claim.Cells)
	}
	if err == nil {
		err = w.addNewColumns()
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// removeLeftovers removes unfinished files, files whose completing record never came, and what an unfinished seal wrote.
func (w *writer) removeLeftovers() error {
	names, err := storage.List(w.files, ".")
	if err != nil {
		return durable.Wrap(w.files.Location("."), err)
	}
	if slices.Contains(names, bag.TagManifest) {
		return fmt.Errorf("run %s has just finished", w.Info.RunID)
	}
	_, orphans := layout.RawFiles(names)
	var leftovers []string
	for _, name := range names {
		switch {
		case strings.HasPrefix(name, layout.SQL+"/"):
			leftovers = append(leftovers, layout.SQL)
		case strings.HasPrefix(name, layout.Tables+"/"):
			leftovers = append(leftovers, layout.Tables)
		case strings.HasPrefix(name, layout.Interim+"/"):
			leftovers = append(leftovers, layout.Interim)
		case durable.IsTemp(path.Base(name)), name == bag.Declaration, name == bag.Manifest, name == layout.Readme:
			leftovers = append(leftovers, name)
		}
	}
	return w.remove(append(slices.Compact(leftovers), orphans...))
}

func (w *writer) remove(names []string) error {
	return storage.Each(w.files, names, func(_ int, name string) error { return w.files.Remove(name) })
}

// complete stores the file that makes others count, which this writer has just stored. Any that is in its
// way has lost the files that it stood for: it was sent before its writer lost the lock, and has come late.
func (w *writer) complete(name string, store func() error) error {
	err := store()
	if w.held == nil || !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := w.files.Remove(name); err != nil {
		return err
	}
	return store()
}

func (w *writer) Query(ctx context.Context, sql string) (*row.Table, error) {
	counted, _, err := w.rawFiles()
	if err != nil {
		return nil, err
	}
	return queryRaw(ctx, w.Run, counted, sql)
}

func (w *writer) WriteScoreSheet(content []byte) (string, error) {
	// A seal that was cut short may have left one.
	if err := w.files.Remove(layout.Sheet); err != nil {
		return "", err
	}
	if err := w.put(layout.Sheet, content); err != nil {
		return "", err
	}
	name := layout.SheetToFill(w.Info.RunID)
	if w.remote != nil {
		// Nothing in a bucket can be edited.
		return name, durable.WriteBytes(name, storage.Editable, content)
	}
	return w.store.leave(name, func(to io.Writer) error {
		_, err := to.Write(content)
		return err
	})
}

func (w *writer) put(name string, content []byte) error {
	return storage.PutBytes(w.files, name, storage.ReadOnly, content)
}

// howToCheck goes into every bag, for someone who has no assay.
//
//go:embed bag_readme.txt
var howToCheck []byte

func (w *writer) Seal(ctx context.Context) error {
	if err := w.removeLeftovers(); err != nil {
		return err
	}
	if err := w.storeTables(ctx); err != nil {
		return err
	}
	w.close()
	if err := storage.Sync(w.files); err != nil {
		return err
	}
	return w.storeTags(ctx)
}

// storeTags makes the run a bag, and so seals it.
func (w *writer) storeTags(ctx context.Context) error {
	folder, err := storage.Whole(ctx, w.files)
	if err != nil {
		return err
	}
	tags, last, err := bag.Tags(folder, map[string][]byte{layout.Readme: howToCheck})
	if err != nil {
		return err
	}
	if err := storage.Each(w.files, slices.Sorted(maps.Keys(tags)), func(_ int, name string) error { return w.put(name, tags[name]) }); err != nil {
		return err
	}
	err = w.complete(bag.TagManifest, func() error { return w.put(bag.TagManifest, last) })
	if err == nil && w.remote != nil {
		w.remote.sealed.Store(true)
	}
	return err
}

// storeTables derives the tables, and keeps them with the SQL that made them.
func (w *writer) storeTables(ctx context.Context) error {
	raw, err := w.rawPaths(ctx)
	if err != nil {
		return err
	}
	db, err := duck.Open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	script := w.script()
	if err := db.Derive(ctx, raw, script); err != nil {
		return err
	}
	var writes []func() error
	for _, file := range script {
		writes = append(writes, func() error { return w.put(layout.SQLFile(file.Name), []byte(file.Text)) })
	}
	names := map[string]string{}
	for _, table := range script.Tables() {
		names[table] = layout.Table(table)
	}
	for _, table := range interimOf(script) {
		names[table] = layout.InterimTable(table)
	}
	for _, table := range slices.Sorted(maps.Keys(names)) {
		saved := filepath.Join(db.Scratch, table+".parquet")
		if err := db.Save(ctx, table, saved); err != nil {
			return err
		}
		writes = append(writes, func() error { return storage.PutCopy(w.files, names[table], saved) })
	}
	return w.together(writes...)
}

// together makes writes whose order does not matter.
func (w *writer) together(writes ...func() error) error {
	return storage.Each(w.files, writes, func(_ int, write func() error) error { return write() })
}

func (w *writer) Close() {
	if w.held != nil {
		if w.Sealed() {
			_ = w.store.files.Remove(layout.Spool(w.Info.RunID))
			w.held.Remove()
		} else {
			w.held.Unlock()
		}
		w.held = nil
	}
	w.Run.Close()
	if w.release != nil {
		w.release()
	}
}

func (w *writer) Discard() {
	_ = w.files.Remove(".")
	if w.held != nil {
		_ = w.store.files.Remove(layout.Spool(w.Info.RunID))
		w.held.Remove()
		w.held = nil
	}
	w.Close()
}
