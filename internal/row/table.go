package row

import "context"

// Table is the answer to a query. A value is nil, a bool, an int64, a *big.Int,
// a float64, a string, a time.Time, or a []any or map[string]any of those.
type Table struct {
	Columns []string
	Rows    [][]any
}

// Query answers one SELECT over some run's tables.
type Query func(ctx context.Context, sql string) (*Table, error)
