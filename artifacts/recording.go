package artifacts

// Every exported name that has a type of assay/internal in its signature is here.
// They serve package pipeline, are no part of the API, and may change.

import (
	"fmt"
	"maps"
	"slices"

	"assay/artifacts/internal/layout"
	"assay/internal/record"
	"assay/internal/row"
)

// Create is how package pipeline starts a run. Closing the writer closes the run.
func (s *Store) Create(info Info, d *row.Declaration, originals *record.Originals, parent *Run) (*Run, record.Writer, error) {
	files := map[string][]byte{}
	if originals != nil {
		files = nameOriginals(originals, info.Sources)
	}
	return recording(s.create(info, d, files, parent))
}

// Reopen is how package pipeline goes on with an unsealed run. Closing the writer closes the run.
func (s *Store) Reopen(run *Run, claim *record.Claim) (*Run, record.Writer, error) {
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

// Originals is how package pipeline reads back the originals that Create was given.
func (r *Run) Originals(into *record.Originals) (err error) {
	if into.Resolved, err = r.ReadFile(layout.Resolved); err == nil {
		into.Withheld, err = r.ReadFile(layout.Withheld)
	}
	if err != nil {
		return fmt.Errorf("run %s keeps no experiment: %w", r.Info.RunID, err)
	}
	into.Copies = map[int][]byte{}
	for i, source := range r.Info.Sources {
		if source.Stored == "" {
			continue
		}
		if !layout.IsCopy(source.Stored) {
			return fmt.Errorf("run %s is damaged: it keeps a source at %q", r.Info.RunID, source.Stored)
		}
		if into.Copies[i], err = r.ReadFile(source.Stored); err != nil {
			return err
		}
	}
	return nil
}

// nameOriginals gives each its name under data/, and notes that name in its source.
func nameOriginals(originals *record.Originals, sources []Source) map[string][]byte {
	files := map[string][]byte{}
	if originals.Resolved != nil {
		files[layout.Resolved], files[layout.Withheld] = originals.Resolved, originals.Withheld
	}
	for _, i := range slices.Sorted(maps.Keys(originals.Copies)) {
		name := layout.CopyOf(sources[i].Path, sources[i].Role)
		for files[name] != nil {
			name += "_"
		}
		sources[i].Stored, files[name] = name, originals.Copies[i]
	}
	return files
}
