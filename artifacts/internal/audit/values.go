package audit

import (
	"context"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"assay/artifacts/internal/duck"
)

// Another processor or DuckDB may round the last digits of a double otherwise.
const (
	relativeTolerance = 1e-9
	absoluteTolerance = 1e-15
)

// record is a row of a table whose columns the run, and not this program, has chosen.
type record map[string]any

func (r record) text(column string) string {
	text, _ := r[column].(string)
	return text
}

func query(ctx context.Context, db *duck.DB, sql string) (columns []string, records []record, err error) {
	columns, rows, err := db.Query(ctx, sql)
	for _, values := range rows {
		r := make(record, len(values))
		for i, value := range values {
			r[columns[i]] = value
		}
		records = append(records, r)
	}
	return columns, records, err
}

func keyOf(r record, key []string) string {
	parts := make([]string, len(key))
	for i, column := range key {
		parts[i] = column + "=" + strings.Trim(shown(r[column]), `"`)
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

func shown(value any) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("%.300q", v)
	}
	return fmt.Sprint(value)
}

func sameValue(a, b any) bool {
	switch x := a.(type) {
	case float64:
		y, ok := b.(float64)
		gap := math.Abs(x - y)
		return ok && (x == y || math.IsNaN(x) && math.IsNaN(y) ||
			!math.IsInf(gap, 0) && gap <= max(absoluteTolerance, relativeTolerance*max(math.Abs(x), math.Abs(y))))
	case time.Time:
		y, ok := b.(time.Time)
		return ok && x.Equal(y)
	case []any:
		y, ok := b.([]any)
		return ok && slices.EqualFunc(x, y, sameValue)
	case map[string]any:
		y, ok := b.(map[string]any)
		return ok && maps.EqualFunc(x, y, sameValue)
	}
	return reflect.DeepEqual(a, b)
}
