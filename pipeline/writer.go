package pipeline

import (
	"context"

	"assay/artifacts"
	"assay/internal/record"
	"assay/internal/row"
)

// writer is a run that is being recorded.
type writer struct {
	*artifacts.Run
	record.Writer
}

func writing(run *artifacts.Run, w record.Writer, err error) (*writer, error) {
	if err != nil {
		return nil, err
	}
	return &writer{run, w}, nil
}

func (w *writer) Close() { w.Writer.Close() }

func declarationOf(run *artifacts.Run) (*row.Declaration, error) {
	d := &row.Declaration{}
	return d, run.Declared(d)
}

func queryOf(run *artifacts.Run) row.Query {
	return func(ctx context.Context, sql string) (*row.Table, error) {
		table, err := run.Query(ctx, sql)
		return (*row.Table)(table), err
	}
}
