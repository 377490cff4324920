package artifacts

import (
	"context"
	"slices"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
)

// spentOnce gives the files of the union's spend, in which each measurement is paid for once.
// A derived run's own table counts what it inherits, as its budget must.
func spentOnce(ctx context.Context, db *duck.DB, members []member) ([]string, error) {
	// Stored tables are fetched side by side. Those that are derived again take turns.
	all, err := pathsIn(ctx, members, func(m member) ([]string, error) {
		if !m.paysForAll() {
			return nil, nil
		}
		stored, err := m.tableFiles()
		return stored["spend"], err
	})
	for _, m := range members {
		if err == nil && !m.paysForAll() {
			var own []string
			own, err = m.spent(ctx, db)
			all = append(all, own...)
		}
	}
	return all, err
}

func (m member) paysForAll() bool {
	return m.Info.Parent == "" || slices.Contains(m.rawFolders, layout.Inherited)
}

// spent has no file for a run that measured nothing of its own.
func (m member) spent(ctx context.Context, db *duck.DB) ([]string, error) {
	raw, measures := map[string][]string{}, false
	for _, table := range layout.RawTables {
		names, err := m.filesOf(table)
		if err != nil {
			return nil, err
		}
		measures = measures || (table.Name == "events" || table.Name == "trials") && slices.ContainsFunc(names, func(name string) bool { return layout.Owner(name) != "" })
		if raw[table.Name], err = m.checkedPaths(ctx, names); err != nil {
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
