// Package result has the derived tables as typed rows, and the queries that fill them.
//
// A field's tag names its column, and a column that the answer lacks is an error. A pointer is nil for a null, and any
// other field is then zero. A tag that ends in "_" is put before the tags of a struct's own fields.
package result

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"assay/internal/row"
)

// Added is a column that a run may be older than. A query reaches it through a *, since naming it would fail on such a run.
type Added[T any] struct {
	Value    T
	Recorded bool
}

type addedColumn interface{ record() (value any) }

func (a *Added[T]) record() any {
	a.Recorded = true
	return &a.Value
}

// read fills a T from each row of a query. It checks the columns even if there is no row.
func read[T any](ctx context.Context, query row.Query, sql string) ([]T, error) {
	table, err := query(ctx, sql)
	if err != nil {
		return nil, err
	}
	rows := make([]T, len(table.Rows))
	bindings, err := bind(reflect.TypeFor[T](), "", table.Columns)
	if err != nil {
		return nil, fmt.Errorf("reading %T: %w", rows, err)
	}
	for i, values := range table.Rows {
		target := reflect.ValueOf(&rows[i]).Elem()
		for _, b := range bindings {
			field := target.FieldByIndex(b.field)
			if b.added {
				field = reflect.ValueOf(field.Addr().Interface().(addedColumn).record()).Elem()
			}
			if err := set(field, values[b.column]); err != nil {
				return nil, fmt.Errorf("reading %T: column %s: %w", rows, table.Columns[b.column], err)
			}
		}
	}
	return rows, nil
}

// readOne gives the first row, or a zero one.
func readOne[T any](ctx context.Context, query row.Query, sql string) (first T, err error) {
	rows, err := read[T](ctx, query, sql)
	if len(rows) > 0 {
		first = rows[0]
	}
	return first, err
}

// binding ties a field to its column. Names are matched once for a query, since a large run has millions of values.
type binding struct {
	field  []int
	column int
	added  bool
}

func bind(t reflect.Type, prefix string, columns []string) ([]binding, error) {
	var bindings []binding
	for f := range t.Fields() {
		name := prefix + f.Tag.Get("col")
		if f.Anonymous || strings.HasSuffix(name, "_") {
			inner, err := bind(f.Type, name, columns)
			if err != nil {
				return nil, err
			}
			for _, b := range inner {
				b.field = slices.Concat(f.Index, b.field)
				bindings = append(bindings, b)
			}
			continue
		}
		added := reflect.PointerTo(f.Type).Implements(reflect.TypeFor[addedColumn]())
		if column := slices.Index(columns, name); column >= 0 {
			bindings = append(bindings, binding{f.Index, column, added})
		} else if !added {
			return nil, fmt.Errorf("no column %q for %s", name, f.Name)
		}
	}
	return bindings, nil
}

func set(field reflect.Value, value any) error {
	if value == nil {
		return nil
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	switch v := reflect.ValueOf(value); {
	case v.Type() == field.Type():
		field.Set(v)
	case v.CanInt() && (field.CanInt() || field.CanFloat()), v.Kind() == reflect.String && field.Kind() == reflect.String:
		field.Set(v.Convert(field.Type()))
	case v.Kind() == reflect.Slice && field.Kind() == reflect.Slice:
		field.Set(reflect.MakeSlice(field.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			if err := set(field.Index(i), v.Index(i).Interface()); err != nil {
				return err
			}
		}
	default:
		return fmt.Errorf("a %T does not fit a %s", value, field.Type())
	}
	return nil
}

// readTexts reads an answer's one column, which is named "text".
func readTexts(ctx context.Context, q row.Query, sql string) ([]string, error) {
	rows, err := read[struct {
		Text string `col:"text"`
	}](ctx, q, sql)
	var texts []string
	for _, r := range rows {
		texts = append(texts, r.Text)
	}
	return texts, err
}

func readTableNames(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, "select table_name as text from information_schema.tables")
}

// sqlText is a text as an SQL literal.
func sqlText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// sqlTexts is texts as an SQL list.
func sqlTexts(texts []string) string {
	literals := make([]string, len(texts))
	for i, text := range texts {
		literals[i] = sqlText(text)
	}
	return "[" + strings.Join(literals, ", ") + "]::varchar[]"
}
