// Package columnar moves slices of tagged structs to and from Parquet, through Arrow.
package columnar

import (
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

type column struct {
	name     string
	omitZero bool
}

func columns(t reflect.Type) []column {
	cols := make([]column, t.NumField())
	for i := range cols {
		name, option, _ := strings.Cut(t.Field(i).Tag.Get("col"), ",")
		cols[i] = column{name, option == "omitzero"}
	}
	return cols
}

// Names are the columns that a file of rows of type t has.
func Names(t reflect.Type) (names []string) {
	for _, field := range schema(t).Fields() {
		names = append(names, field.Name)
	}
	return names
}

// schema leads with the two columns that let one glob read many runs.
func schema(t reflect.Type) *arrow.Schema {
	fields := []arrow.Field{{Name: "git_commit", Type: arrow.BinaryTypes.String}, {Name: "run_id", Type: arrow.BinaryTypes.String}}
	for i, col := range columns(t) {
		fields = append(fields, arrow.Field{Name: col.name, Type: arrowType(t.Field(i).Type), Nullable: true})
	}
	return arrow.NewSchema(fields, nil)
}

func arrowType(t reflect.Type) arrow.DataType {
	if t == reflect.TypeFor[time.Time]() {
		return &arrow.TimestampType{Unit: arrow.Microsecond}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return arrowType(t.Elem())
	case reflect.Slice:
		return arrow.ListOf(arrowType(t.Elem()))
	case reflect.String:
		return arrow.BinaryTypes.String
	case reflect.Bool:
		return arrow.FixedWidthTypes.Boolean
	case reflect.Int32:
		return arrow.PrimitiveTypes.Int32
	case reflect.Int64:
		return arrow.PrimitiveTypes.Int64
	case reflect.Float64:
		return arrow.PrimitiveTypes.Float64
	}
	panic("columnar: no column type for " + t.String())
}
