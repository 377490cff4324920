package artifacts

// Every run has the table tidy. For one that was sealed without it, it is made from the stored tables, which keep their figures.

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"assay/artifacts/internal/duck"
	"assay/artifacts/internal/layout"
)

const tidyTable = "tidy"

// withTidy adds the table to the views of a sealed run that has not stored it. A run that has lost its decision has none.
func (r *Run) withTidy(views duck.Views, stored layout.Files) duck.Views {
	if stored[tidyTable] == nil && stored["decision"] != nil {
		views[tidyTable] = func(ctx context.Context, db *duck.DB) ([]string, error) {
			return tidyFiles(ctx, db, []member{{Run: r, rawFolders: []string{layout.Raw}}})
		}
	}
	return views
}

// tidyFiles gives one file, which lasts as long as db, for the runs that have not stored the table, and then those of the others.
func tidyFiles(ctx context.Context, db *duck.DB, members []member) ([]string, error) {
	stored := map[*Run]layout.Files{}
	for _, m := range members {
		var err error
		if stored[m.Run], err = m.tableFiles(); err != nil {
			return nil, err
		}
	}
	pathsOf := func(members []member, name string) ([]string, error) {
		return pathsIn(ctx, members, func(m member) ([]string, error) {
			if raw, is := layout.RawTableNamed(name); is {
				return m.filesOf(raw)
			}
			return stored[m.Run][name], nil
		})
	}
	paths, err := pathsOf(members, tidyTable)
	older := slices.DeleteFunc(slices.Clone(members), func(m member) bool { return stored[m.Run][tidyTable] != nil })
	if err != nil || len(older) == 0 {
		return paths, err
	}
	script, needs := today.graph.Making(tidyTable)
	inputs := map[string][]string{}
	for _, need := range needs {
		if inputs[need.Table], err = pathsOf(older, need.Table); err != nil {
			return nil, err
		}
	}
	// The tables of db may hold other runs, and other rows: the union's spend has none for a run that measured nothing.
	apart, err := duck.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer apart.Close()
	path := filepath.Join(db.Scratch, tidyTable+".parquet")
	return slices.Insert(paths, 0, path), cmp.Or(apart.CreateViews(ctx, inputs), apart.Run(ctx, script.WithoutUnusedMacros("")), apart.Save(ctx, tidyTable, path))
}
