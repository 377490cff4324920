package artifacts

import "errors"

func (s *Store) openArchive(string, []Retraction) (*Run, error) {
	return nil, errors.New("archives cannot be opened")
}

func (r *Run) intact() error { return nil }
