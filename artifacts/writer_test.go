package artifacts

import "assay/internal/row"

// TestWriter gives the external tests a run and its writer in one.
type TestWriter = writer

func (s *Store) CreateForTest(info Info, d *row.Declaration, files map[string][]byte, parent *Run) (*TestWriter, error) {
	return s.create(info, d, files, parent)
}
