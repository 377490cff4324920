package artifacts

// Every exported name that has a type of assay/internal in its signature is here.
// They serve package pipeline, are no part of the API, and may change.

import (
	"context"

	"assay/internal/batch/spool"
	"assay/internal/record"
	"assay/internal/row"
)

// Create is how package pipeline starts a run. Closing the writer closes the run.
func (s *Store) Create(info Info, d *row.Declaration, files map[string][]byte, parent *Run) (*Run, record.Writer, error) {
	return recording(s.create(info, d, files, parent))
}

// Reopen is how package pipeline goes on with an unsealed run. Closing the writer closes the run.
func (s *Store) Reopen(run *Run, claim *spool.Claim) (*Run, record.Writer, error) {
	return recording(s.reopen(run, claim))
}

func recording(w *writer, err error) (*Run, record.Writer, error) {
	if err != nil {
		return nil, nil, err
	}
	return w.Run, w, nil
}

// Declared is how package pipeline reads back what Create was given. Its WorkloadRows can be read only while the run is open.
func (r *Run) Declared(into *row.Declaration) error {
	d, err := r.declaration(true)
	if err == nil {
		*into = *d
	}
	return err
}

// HourlyPrices is how package pipeline prices cells before there is a run. It leaves out those with no price by the hour.
func HourlyPrices(ctx context.Context, cells []row.Cell) (map[string]*float64, error) {
	return hourlyPrices(ctx, cells)
}
