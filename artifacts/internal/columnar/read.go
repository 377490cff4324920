package columnar

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Read returns the rows of the files, in order.
func Read[T any](paths ...string) (rows []T, err error) {
	err = Each(func(row *T) error {
		rows = append(rows, *row)
		return nil
	}, paths...)
	return rows, err
}

// Each passes the rows of the files to use, holding one batch at a time. A column that a file lacks is left zero.
func Each[T any](use func(*T) error, paths ...string) error {
	cols := columns(reflect.TypeFor[T]())
	for _, path := range paths {
		err := withBatches(path, func(batches pqarrow.RecordReader) error {
			for batches.Next() {
				batch := batches.RecordBatch()
				rows := make([]T, batch.NumRows())
				for i, col := range cols {
					for _, index := range batch.Schema().FieldIndices(col.name) {
						for r := range rows {
							get(batch.Column(index), r, reflect.ValueOf(&rows[r]).Elem().Field(i))
						}
					}
				}
				for r := range rows {
					if err := use(&rows[r]); err != nil {
						return err
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// OnlyText returns one column of a file that has exactly one row. It is many times quicker than Each,
// which sets up a reader for every column.
func OnlyText(content []byte, column string) (text string, err error) {
	defer func() {
		// The file is untrusted: a damaged page, or a column that is missing or of another type, panics.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged: %v", cause)
		}
	}()
	f, err := file.NewParquetReader(bytes.NewReader(content))
	if err != nil {
		return "", err
	}
	defer f.Close()
	if f.NumRows() != 1 {
		return "", errors.New("it does not have exactly one row")
	}
	chunk, err := f.RowGroup(0).Column(f.MetaData().Schema.ColumnIndexByName(column))
	if err != nil {
		return "", err
	}
	defer chunk.Close()
	values := make([]parquet.ByteArray, 1)
	_, _, err = chunk.(*file.ByteArrayColumnChunkReader).ReadBatch(1, values, make([]int16, 1), nil)
	return string(values[0]), err
}

// NamesIn are the columns that any of the files has.
func NamesIn(paths ...string) (names []string, err error) {
	for i := 0; err == nil && i < len(paths); i++ {
		err = withBatches(paths[i], func(batches pqarrow.RecordReader) error {
			for _, field := range batches.Schema().Fields() {
				names = append(names, field.Name)
			}
			return nil
		})
	}
	return names, err
}

// ToArrow copies a Parquet file to w as an Arrow IPC file.
func ToArrow(w io.Writer, path string) error {
	return withBatches(path, func(batches pqarrow.RecordReader) error {
		out, err := ipc.NewFileWriter(w, ipc.WithSchema(batches.Schema()))
		for err == nil && batches.Next() {
			err = out.Write(batches.RecordBatch())
		}
		if err != nil {
			return err
		}
		return out.Close()
	})
}

func withBatches(path string, use func(pqarrow.RecordReader) error) (err error) {
	defer func() {
		// The file is untrusted: a damaged page, or a column of another type, panics.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("damaged: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	parquetFile, err := file.OpenParquetFile(path, false)
	if err != nil {
		return err
	}
	defer parquetFile.Close()
	size := max(1, min(1<<14, parquetFile.NumRows()))
	reader, err := pqarrow.NewFileReader(parquetFile, pqarrow.ArrowReadProperties{BatchSize: size}, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	batches, err := reader.GetRecordReader(context.Background(), nil, nil)
	if err != nil {
		return err
	}
	defer batches.Release()
	if err := use(batches); err != nil {
		return err
	}
	if err := batches.Err(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func get(a arrow.Array, i int, v reflect.Value) {
	if a.IsNull(i) {
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch a := a.(type) {
	case *array.String:
		v.SetString(strings.Clone(a.Value(i)))
	case *array.Boolean:
		v.SetBool(a.Value(i))
	case *array.Int32:
		v.SetInt(int64(a.Value(i)))
	case *array.Int64:
		v.SetInt(a.Value(i))
	case *array.Float64:
		v.SetFloat(a.Value(i))
	case *array.Timestamp:
		v.Set(reflect.ValueOf(a.Value(i).ToTime(a.DataType().(*arrow.TimestampType).Unit)))
	case *array.List:
		from, to := a.ValueOffsets(i)
		v.Set(reflect.MakeSlice(v.Type(), int(to-from), int(to-from)))
		for k := range int(to - from) {
			get(a.ListValues(), int(from)+k, v.Index(k))
		}
	default:
		panic("a column has type " + a.DataType().String())
	}
}
