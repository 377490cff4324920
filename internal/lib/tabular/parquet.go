package tabular

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// parquetSource decodes only the columns that were asked for, a batch at a time.
type parquetSource struct {
	path    string
	file    *pqarrow.FileReader
	header  []string
	bound   []binding
	wanted  []int // the position in header of each column of a batch
	batches pqarrow.RecordReader
	batch   arrow.RecordBatch
	offset  int // of the next row in batch
	row     int64
	record  []Value
	all     []int
}

// refusal is an error about a file that is not damaged.
type refusal struct{ error }

func openParquet(path string, content input) (p *parquetSource, err error) {
	p = &parquetSource{path: path}
	defer p.explain(&err)
	if isJoinedParquet(content) {
		return nil, refusal{fmt.Errorf("%s is several Parquet files joined end to end; merge them with a tool that knows the format", path)}
	}
	properties := parquet.NewReaderProperties(memory.DefaultAllocator)
	properties.BufferedStreamEnabled = true
	raw, err := file.NewParquetReader(content, file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	if raw.MetaData().Schema.NumColumns() > mostColumns {
		return nil, refusal{tooWide(path)}
	}
	if p.file, err = pqarrow.NewFileReader(raw, pqarrow.ArrowReadProperties{BatchSize: 1024}, memory.DefaultAllocator); err != nil {
		return nil, err
	}
	for _, f := range p.file.Manifest.Fields {
		p.header = append(p.header, f.Field.Name)
	}
	p.record, p.all = make([]Value, len(p.header)), positions(len(p.header))
	return p, nil
}

// explain, when deferred, words the library's errors and the panics that some damage causes in it.
func (p *parquetSource) explain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%v", cause)
	}
	if *err != nil && !errors.As(*err, &refusal{}) {
		*err = unreadable(p.path, *err)
	}
}

func (p *parquetSource) project(bound []binding, all bool) (err error) {
	var leaves []int
	p.bound, p.wanted = bound, nil
	for i, f := range p.file.Manifest.Fields {
		switch asked := isBound(bound, i); {
		case !asked && !all:
			continue
		case !asked && opaque(f):
			p.record[i] = Value{Text, "…"}
			continue
		case f.Field.Type.ID() == arrow.DURATION:
			return fmt.Errorf("%s: the column %q has the type duration, which cannot be read; save it as a number of seconds", p.path, f.Field.Name)
		}
		p.wanted, leaves = append(p.wanted, i), appendLeaves(leaves, f)
	}
	defer p.explain(&err)
	if len(leaves) > 0 && p.file.ParquetReader().NumRows() > 0 {
		p.batches, err = p.file.GetRecordReader(context.Background(), leaves, nil)
	}
	return err
}

// opaque reports whether a column holds durations, which the library cannot read, or bytes, which may be
// whole images. One that was not asked for is not decoded, and only shows that it holds something.
func opaque(f pqarrow.SchemaField) bool {
	id := f.Field.Type.ID()
	return id == arrow.DURATION || id == arrow.BINARY || id == arrow.LARGE_BINARY || slices.ContainsFunc(f.Children, opaque)
}

func appendLeaves(leaves []int, f pqarrow.SchemaField) []int {
	if len(f.Children) == 0 {
		return append(leaves, f.ColIndex)
	}
	for _, child := range f.Children {
		leaves = appendLeaves(leaves, child)
	}
	return leaves
}

func (p *parquetSource) names() []string { return p.header }

func (p *parquetSource) present() []int { return p.all }

func (p *parquetSource) where() string { return fmt.Sprintf(": row %d", p.row) }

func (p *parquetSource) next() ([]Value, error) {
	if p.batches == nil || p.row == p.file.ParquetReader().NumRows() {
		return nil, io.EOF
	}
	return p.record, p.advance()
}

func (p *parquetSource) advance() (err error) {
	defer p.explain(&err)
	for p.batch == nil || p.offset == int(p.batch.NumRows()) {
		if p.batch, err = p.batches.Read(); err != nil {
			return err
		}
		p.offset = 0
	}
	for i, column := range p.batch.Columns() {
		if p.record[p.wanted[i]], err = arrowValue(column, p.offset); err != nil && isBound(p.bound, p.wanted[i]) {
			return err
		}
	}
	p.offset++
	p.row++
	return nil
}

func arrowValue(column arrow.Array, i int) (Value, error) {
	if column.IsNull(i) {
		return Value{}, nil
	}
	switch c := column.(type) {
	case *array.Dictionary:
		return arrowValue(c.Dictionary(), c.GetValueIndex(i))
	case interface{ Value(int) []byte }:
		return Value{Text, string(c.Value(i))}, nil
	case *array.Timestamp:
		unit := c.DataType().(*arrow.TimestampType).Unit
		return Value{Text, c.Value(i).ToTime(unit).Format(time.RFC3339Nano)}, nil
	}
	if _, nested := column.DataType().(arrow.NestedType); nested {
		text, err := json.Marshal(column.GetOneForMarshal(i))
		return Value{Nested, string(text)}, err
	}
	if id := column.DataType().ID(); arrow.IsInteger(id) || arrow.IsFloating(id) || arrow.IsDecimal(id) {
		return Value{Number, column.ValueStr(i)}, nil
	}
	return Value{Text, strings.Clone(column.ValueStr(i))}, nil
}
