package row

// Difference is a place where a run's declared rows are not the ones expected.
type Difference struct {
	// Row names the row by its key, and is empty in a table of one row.
	Table, Row string
	// Column is empty if a whole row is on one side only. The other side is then nil.
	Column           string
	Stored, Expected any
	// Unrecorded means that the run is older than the column, or with none, than the table.
	Unrecorded bool
}
