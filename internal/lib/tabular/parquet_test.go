package tabular

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/google/go-cmp/cmp"
)

func parquetFile(t *testing.T, rows int) string {
	t.Helper()
	text := arrow.BinaryTypes.String
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "unused", Type: arrow.StructOf(arrow.Field{Name: "a", Type: text}, arrow.Field{Name: "b", Type: arrow.BinaryTypes.Binary})},
		{Name: "size", Type: arrow.PrimitiveTypes.Int64},
		{Name: "turns", Type: arrow.ListOf(arrow.StructOf(arrow.Field{Name: "role", Type: text}))},
		{Name: "at", Type: arrow.FixedWidthTypes.Timestamp_ms},
		{Name: "who", Type: text, Nullable: true},
	}, nil)
	var records []string
	for i := range rows {
		records = append(records, fmt.Sprintf(`{"unused":{"a":"","b":""},"size":%d,"turns":[{"role":"user"}],"at":1500,"who":null}`, i))
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+strings.Join(records, ",")+"]"))
	if err != nil {
		t.Fatal(err)
	}
	var b bytes.Buffer
	table := array.NewTableFromRecords(schema, []arrow.RecordBatch{batch})
	if err := pqarrow.WriteTable(table, &b, 700, nil, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

var parquetColumns = []Column{{Named: "who"}, {Named: "at"}, {Named: "size"}, {Named: "turns"}}

func TestParquet(t *testing.T) {
	for _, rows := range []int{0, 2500} {
		var want [][]string
		for i := range rows {
			want = append(want, []string{"", "1970-01-01T00:00:01.5Z", fmt.Sprint(i), `[{"role":"user"}]`})
		}
		content := parquetFile(t, rows)
		for _, content := range []string{content, zipped(content)} {
			got, err := readAll(write(t, "a.parquet", content), parquetColumns...)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Fatalf("%v\n%.500s", err, diff)
			}
		}
	}
}

func TestParquetGivesColumnsThatWereNotAskedFor(t *testing.T) {
	r, err := Open(write(t, "a.parquet", parquetFile(t, 2)), unnamed, Column{Named: "size"})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if err := r.ReadEveryColumn(); err != nil || !r.Next() || !r.Next() {
		t.Fatal(err, r.Err())
	}
	if size, _ := r.Value(0); size.Text != "1" || !r.Asked(1) || r.Asked(2) || r.Field(2).Text != `[{"role":"user"}]` {
		t.Errorf("size %v, turns %v", size, r.Field(2))
	}
}

func TestParquetDoesNotDecodeBytesThatWereNotAskedFor(t *testing.T) {
	r, err := Open(write(t, "a.parquet", parquetFile(t, 1)), unnamed, Column{Named: "size"})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if err := r.ReadEveryColumn(); err != nil || !r.Next() || r.Field(0).Text != "…" {
		t.Errorf("got %v, %v", r.Field(0), err)
	}
}

func TestDamagedParquetDoesNotCrash(t *testing.T) {
	content := parquetFile(t, 3)
	for i := 0; i < len(content); i += 7 {
		_, _ = readAll(write(t, "a.parquet", content[:i]+"\x03"+content[i+1:]), parquetColumns...)
	}
}
