package columnar

import (
	"reflect"

	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// Each passes the rows of the files to use, holding one batch at a time.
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
