package row

// Stream passes rows that may be too many to hold, and stops at the first error. A row is valid
// only during its call. A nil Stream has no rows.
type Stream[T any] func(use func(*T) error) error

// Each runs the stream.
func (s Stream[T]) Each(use func(*T) error) error {
	if s == nil {
		return nil
	}
	return s(use)
}

// StreamOf passes rows that are at hand.
func StreamOf[T any](rows []T) Stream[T] {
	return func(use func(*T) error) error {
		for i := range rows {
			if err := use(&rows[i]); err != nil {
				return err
			}
		}
		return nil
	}
}
