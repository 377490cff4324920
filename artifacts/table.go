package artifacts

// Table is the result of a query. A value is nil, a bool, an int64, a *big.Int,
// a float64, a string, a time.Time, or a []any or map[string]any of those.
type Table struct {
	Columns []string
	Rows    [][]any
}

// Record is one row, by column name.
type Record map[string]any

// Records returns the rows by column name.
func (t *Table) Records() []Record {
	records := make([]Record, len(t.Rows))
	for i, values := range t.Rows {
		records[i] = make(Record, len(values))
		for j, value := range values {
			records[i][t.Columns[j]] = value
		}
	}
	return records
}

// Text is a column's string, or "" if it is null.
func (r Record) Text(column string) string {
	text, _ := r[column].(string)
	return text
}

// Number is a column's number, or 0 if it is null.
func (r Record) Number(column string) float64 {
	if n, ok := r[column].(int64); ok {
		return float64(n)
	}
	x, _ := r[column].(float64)
	return x
}

// Is reports whether a column is true.
func (r Record) Is(column string) bool { return r[column] == true }
