package artifacts

import (
	"context"

	"assay/internal/row"
)

// TestWriter gives the external tests a run and its writer in one.
type TestWriter = writer

func (s *Store) CreateForTest(info Info, d *row.Declaration, files map[string][]byte, parent *Run) (*TestWriter, error) {
	return s.create(info, d, files, parent)
}

// Records is Query by column name.
func (w *writer) Records(ctx context.Context, sql string) ([]Record, error) {
	table, err := w.Query(ctx, sql)
	if err != nil {
		return nil, err
	}
	return (*Table)(table).Records(), nil
}

func (s *Store) ReuseForTest(d *row.Declaration, from *Run, cells []string) (*TestWriter, error) {
	return s.createWith(Info{Reused: []string{from.Info.RunID}}, d, nil, inheritance{from, cells})
}
