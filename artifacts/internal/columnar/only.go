package columnar

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
)

// OnlyText returns one column of a file that has exactly one row. It is many times quicker than Read,
// which sets up a reader for every column.
func OnlyText(path, column string) (text string, err error) {
	defer func() {
		// The file is untrusted: a damaged page, or a column that is missing or of another type, panics.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s: damaged: %v", path, cause)
		}
	}()
	f, err := file.OpenParquetFile(path, false)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if f.NumRows() != 1 {
		return "", errors.New(path + " does not have exactly one row")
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
