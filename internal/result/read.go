// Package result has the derived tables as typed rows, and the queries that fill them.
// A field's tag names its column. A pointer is nil for a null, and any other field is then zero.
package result

import (
	"context"
	"fmt"

	"github.com/go-viper/mapstructure/v2"

	"assay/internal/row"
)

// read fills a T from each row of a query. A field whose column the answer lacks is an error, even if there is no row.
func read[T any](ctx context.Context, query row.Query, sql string) ([]T, error) {
	table, err := query(ctx, sql)
	if err != nil {
		return nil, err
	}
	var next T
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{Result: &next, TagName: "col", Squash: true, ErrorUnset: true})
	if err != nil {
		return nil, err
	}
	rows, named := make([]T, 0, len(table.Rows)+1), map[string]any{}
	for _, values := range append(table.Rows, make([]any, len(table.Columns))) {
		for i, column := range table.Columns {
			named[column] = values[i]
		}
		next = *new(T)
		if err := decoder.Decode(named); err != nil {
			return nil, fmt.Errorf("reading %T: %w", next, err)
		}
		rows = append(rows, next)
	}
	return rows[:len(table.Rows)], nil
}

// readOne gives the first row, or a zero one.
func readOne[T any](ctx context.Context, query row.Query, sql string) (first T, err error) {
	rows, err := read[T](ctx, query, sql)
	if len(rows) > 0 {
		first = rows[0]
	}
	return first, err
}
