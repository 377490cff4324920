package record

// Row is one row of an answer, by column name.
type Row map[string]any

// Text is a column's string, or "" if it is null.
func (r Row) Text(column string) string {
	text, _ := r[column].(string)
	return text
}

// Number is a column's number, or 0 if it is null.
func (r Row) Number(column string) float64 {
	if n, ok := r[column].(int64); ok {
		return float64(n)
	}
	x, _ := r[column].(float64)
	return x
}

// Is reports whether a column is true.
func (r Row) Is(column string) bool { return r[column] == true }
