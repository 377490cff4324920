package artifacts

import (
	"context"
	"slices"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
	"assay/artifacts/internal/storage"
)

// spentOnce gives the files of the union's spend, in which each measurement is paid for once.
// A derived run's own table counts what it inherits, as its budget must.
func spentOnce(ctx context.Context, db *duck.DB, members []member) ([]string, error) {
	var all []string
	for _, m := range members {
		paths, err := m.spent(ctx, db)
		if err != nil {
			return nil, err
		}
		all = append(all, paths...)
	}
	return all, nil
}

// spent has no file for a run that measured nothing of its own.
func (m member) spent(ctx context.Context, db *duck.DB) ([]string, error) {
	if m.Info.Parent == "" || slices.Contains(m.rawFolders, layout.Inherited) {
		stored, err := m.tablePaths(ctx)
		return stored["spend"], err
	}
	raw, measures := map[string][]string{}, false
	for _, table := range layout.RawTables {
		names, err := m.filesOf(table)
		if err != nil {
			return nil, err
		}
		measures = measures || (table.Name == "events" || table.Name == "trials") && slices.ContainsFunc(names, func(name string) bool { return layout.Owner(name) != "" })
		if raw[table.Name], err = storage.LocalPaths(ctx, m.files, names); err != nil {
			return nil, err
		}
	}
	if !measures {
		return nil, nil
	}
	for _, table := range layout.RawTables {
		var err error
		if raw[table.Name], err = withCurrentColumns(db, table, raw[table.Name]); err != nil {
			return nil, err
		}
	}
	own, err := m.deriveAgain(ctx, db.Scratch, raw, []string{"spend"})
	return own["spend"], err
}
