package artifacts

import (
	"context"
	"errors"
	"math"
	"slices"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
)

// Union is the tables of every sealed run in a store that is not retracted. It holds each measurement once:
// a derived run adds its tables, but not the raw rows that it inherits, nor what they cost in spend. So does one that reuses cells.
type Union struct {
	database
	members []member
	leftOut error
}

// All opens the union of the store's runs. A damaged run is left out whole, and LeftOut names it. The caller closes the union.
func (s *Store) All() (*Union, error) {
	runs, unreadable := s.Runs()
	runs = slices.DeleteFunc(runs, func(run *Run) bool { return !run.Sealed() || len(run.Retractions) > 0 })
	damage := Damage(runs...)
	// A run that is out of reach is not damaged, and an answer without it would be wrong.
	for _, err := range append(damage, unreadable) {
		if storage.Unavailable(err) {
			return nil, err
		}
	}
	u := &Union{leftOut: unreadable}
	if err := u.join(u.without(runs, damage)); errors.Is(err, errNoMembers) {
		return nil, errors.Join(errors.New(s.location()+" has no finished run that is not retracted"), u.leftOut)
	} else if err != nil {
		return nil, err
	}
	// A query reads each footer three times, and sealed files do not change.
	u.attach = func(ctx context.Context, db *duck.DB) error { return db.Exec(ctx, "set parquet_metadata_cache = true") }
	u.mend = u.dropDamaged
	return u, nil
}

// LeftOut says which runs are damaged, and so not in the union, and what else of the store cannot be read. A query may add to it.
func (u *Union) LeftOut() error { return u.leftOut }

func (u *Union) without(runs []*Run, damage []error) (whole []*Run) {
	u.leftOut = errors.Join(u.leftOut, errors.Join(damage...))
	for i, run := range runs {
		if damage[i] == nil {
			whole = append(whole, run)
		}
	}
	return whole
}

// dropDamaged hashes even the large files, and reports whether that has left a run out.
func (u *Union) dropDamaged() bool {
	var runs []*Run
	for _, m := range slices.Backward(u.members) {
		runs = append(runs, m.Run)
	}
	whole := u.without(runs, damageOf(runs, math.MaxInt64))
	return len(whole) < len(runs) && u.join(whole) == nil
}

var errNoMembers = errors.New("no run to join")

// join makes the union of some runs, given newest first.
func (u *Union) join(runs []*Run) error {
	present := map[string]bool{}
	for _, run := range runs {
		present[run.Info.RunID] = true
	}
	var members []member
	for _, run := range slices.Backward(runs) {
		m := member{run, []string{layout.Raw}}
		// What was measured elsewhere, as by an archive's run, is taken from the first run here to inherit it.
		take := func(folder string, measuredBy []string) {
			if measuredBy != nil && !slices.ContainsFunc(measuredBy, func(id string) bool { return present[id] }) {
				m.rawFolders = append(m.rawFolders, folder)
				for _, id := range measuredBy {
					present[id] = true
				}
			}
		}
		take(layout.Inherited, run.Info.Ancestors)
		take(layout.Copied, run.Info.Reused)
		members = append(members, m)
	}
	if members == nil {
		return errNoMembers
	}
	views, err := unionViews(members)
	if err == nil {
		u.close()
		u.members, u.unopened = members, views
	}
	return err
}

// member is a run of the union, with the folders that its raw rows are taken from.
type member struct {
	*Run
	rawFolders []string
}

// filesOf lists one raw table, and no more of the run than it takes to tell which files count.
func (m member) filesOf(table layout.RawTable) ([]string, error) {
	listed := []layout.RawTable{table}
	if last, ok := layout.RawTableNamed(table.CompletedBy()); ok {
		listed = append(listed, last)
	}
	var names []string
	for _, folder := range m.rawFolders {
		for _, t := range listed {
			more, err := m.list(t.Folder(folder))
			if err != nil {
				return nil, err
			}
			names = append(names, more...)
		}
	}
	counted, _ := layout.RawFiles(names)
	return counted[table.Name], nil
}

// unionViews names the tables of some runs. Raw files, which are many, are listed only when a query needs them.
func unionViews(members []member) (duck.Views, error) {
	views, derived := duck.Views{}, map[*Run]layout.Files{}
	for _, m := range members {
		files, err := m.tableFiles()
		if err != nil {
			return nil, err
		}
		derived[m.Run] = files
		for name := range files {
			views[name] = func(ctx context.Context, _ *duck.DB) ([]string, error) {
				return pathsIn(ctx, members, func(m member) ([]string, error) { return derived[m.Run][name], nil })
			}
		}
	}
	views["spend"] = func(ctx context.Context, db *duck.DB) ([]string, error) { return spentOnce(ctx, db, members) }
	views[tidyTable] = func(ctx context.Context, db *duck.DB) ([]string, error) { return tidyFiles(ctx, db, members) }
	for _, table := range layout.RawTables {
		views[table.Name] = func(ctx context.Context, db *duck.DB) ([]string, error) {
			paths, err := pathsIn(ctx, members, func(m member) ([]string, error) { return m.filesOf(table) })
			if err != nil {
				return nil, err
			}
			return withCurrentColumns(db, table, paths)
		}
	}
	return views, nil
}

func pathsIn(ctx context.Context, members []member, list func(member) ([]string, error)) ([]string, error) {
	paths := make([][]string, len(members))
	err := storage.Each(members[0].files, members, func(i int, m member) error {
		names, err := list(m)
		if err == nil {
			paths[i], err = m.checkedPaths(ctx, names)
		}
		return err
	})
	return slices.Concat(paths...), err
}

// Close frees the union's database.
func (u *Union) Close() { u.close() }
