package columnar

import (
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// A row group ends after this many values, which bounds a writer's memory however long the trial.
const groupValues = 1 << 20

// Key says which run measured a row.
type Key struct{ Commit, RunID string }

// Writer streams rows of one type into one Parquet file.
type Writer struct {
	key     Key
	columns []column
	builder *array.RecordBuilder
	file    *pqarrow.FileWriter
	values  int
}

// NewWriter starts a file of rows of type t. Close finishes it and leaves w open.
func NewWriter(w io.Writer, key Key, t reflect.Type) (*Writer, error) {
	s := schema(t)
	options := []parquet.WriterProperty{parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false)}
	for _, field := range s.Fields() {
		if field.Type.ID() == arrow.STRING {
			options = append(options, parquet.WithDictionaryFor(field.Name, true))
		}
	}
	file, err := pqarrow.NewFileWriter(s, struct{ io.Writer }{w}, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	return &Writer{key: key, columns: columns(t), builder: array.NewRecordBuilder(memory.DefaultAllocator, s), file: file}, nil
}

// Append takes a pointer to a row.
func (w *Writer) Append(row any) error {
	w.builder.Field(0).(*array.StringBuilder).Append(w.key.Commit)
	w.builder.Field(1).(*array.StringBuilder).Append(w.key.RunID)
	fields := reflect.ValueOf(row).Elem()
	for i, col := range w.columns {
		if b, v := w.builder.Field(i+2), fields.Field(i); col.omitZero && v.IsZero() {
			b.AppendNull()
		} else {
			w.values += put(b, v)
		}
	}
	if w.values < groupValues {
		return nil
	}
	return w.flush()
}

func (w *Writer) flush() error {
	batch := w.builder.NewRecordBatch()
	defer batch.Release()
	w.values = 0
	if batch.NumRows() == 0 {
		return nil
	}
	return w.file.Write(batch)
}

// Close writes the last rows and the footer.
func (w *Writer) Close() error {
	defer w.builder.Release()
	if err := w.flush(); err != nil {
		return err
	}
	return w.file.Close()
}

// Write makes a whole file of rows.
func Write[T any](to io.Writer, key Key, rows []T) error {
	w, err := NewWriter(to, key, reflect.TypeFor[T]())
	for i := 0; err == nil && i < len(rows); i++ {
		err = w.Append(&rows[i])
	}
	if err != nil {
		return err
	}
	return w.Close()
}

// WriteEmpty makes a file that has the columns of rows of type t, and no row.
func WriteEmpty(to io.Writer, t reflect.Type) error {
	w, err := NewWriter(to, Key{}, t)
	if err != nil {
		return err
	}
	return w.Close()
}

// put appends v and returns its size, in values of eight bytes.
func put(b array.Builder, v reflect.Value) int {
	if v.Kind() == reflect.Pointer {
		if v.IsNil() {
			b.AppendNull()
			return 1
		}
		v = v.Elem()
	}
	switch b := b.(type) {
	case *array.StringBuilder:
		// DuckDB refuses a whole file for one invalid string.
		b.Append(strings.ToValidUTF8(v.String(), "\uFFFD"))
		return 1 + v.Len()/8
	case *array.BooleanBuilder:
		b.Append(v.Bool())
	case *array.Int32Builder:
		b.Append(int32(v.Int()))
	case *array.Int64Builder:
		b.Append(v.Int())
	case *array.Float64Builder:
		b.Append(v.Float())
	case *array.TimestampBuilder:
		b.Append(arrow.Timestamp(v.Interface().(time.Time).UnixMicro()))
	case *array.ListBuilder:
		b.Append(true)
		if gaps, ok := v.Addr().Interface().(*[]int32); ok {
			b.ValueBuilder().(*array.Int32Builder).AppendValues(*gaps, nil)
			return 1 + v.Len()
		}
		for i := range v.Len() {
			put(b.ValueBuilder(), v.Index(i))
		}
		return 1 + v.Len()
	}
	return 1
}
