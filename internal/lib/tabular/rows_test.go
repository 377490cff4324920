package tabular

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"assay/internal/lib/charset"
)

var texts = Column{What: "text", Usual: []string{"who", "prompt"}, Fallback: []string{"text"}, Bare: true}

// firstValues gives the first column's values joined by "|", and the notes.
func firstValues(path string, encoding charset.Encoding, columns ...Column) (values, notes string, err error) {
	r, err := Open(path, encoding, columns...)
	if err != nil {
		return "", "", err
	}
	defer r.Close()
	var all []string
	for r.Next() {
		v, err := r.Value(0)
		if err != nil {
			return "", "", err
		}
		all = append(all, v.Text)
	}
	return strings.Join(all, "|"), strings.Join(r.Notes(), "\n"), r.Err()
}

type rowsCase struct{ name, content, values, note string }

func checkRows(t *testing.T, columns []Column, cases []rowsCase) {
	t.Helper()
	for _, c := range cases {
		values, notes, err := firstValues(write(t, c.name, c.content), unnamed, columns...)
		if err != nil || values != c.values || !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
			t.Errorf("%q\n got %q, %q, %v\nwant %q, %q", c.content, values, notes, err, c.values, c.note)
		}
	}
}

func TestQuotesThatSpanLines(t *testing.T) {
	const spans = "spans lines, in 1 place from line 2 on"
	checkRows(t, pair, []rowsCase{
		{"a.tsv", "who\tsize\n\"Hello she said\t5\nsecond\t2\nthird is 6\"\t3\nfourth\t4\n", "Hello she said\t5\nsecond\t2\nthird is 6|fourth", spans},
		{"a.csv", "who,size\r\n\"a,1\r\n\r\nb\",2\r\n", "a,1\n\nb", spans},
		{"a.csv", "size;who\n1;\"a\n2;b\"\n", "a\n2;b", spans},
		{"a.csv", "who,size,note\na,1,\"x\nb,2,y\"\n", "a", spans},
		{"a.csv", "who, size\n\"a, 1\nb\", 2\n", "a, 1\nb", spans},
		{"a.csv", "who,size\n\"Dear Al, hello.\nWell, bye\",1\n", "Dear Al, hello.\nWell, bye", spans},
		{"a.csv", "who,size\n\"a, 1\nb, 2\nc is 6\",3\n", "a, 1\nb, 2\nc is 6", spans},
		{"a.tsv", "size\twho\n1\t\"a\nb\"\n", "a\nb", ""},
	})
	checkRows(t, []Column{texts}, []rowsCase{
		{"a.csv", "who\n\"a\nb is 6\"\nc\n", "a\nb is 6|c", spans},
		{"a.csv", "who\n\"a\n\"\"b\"\"\"\nc 5\" d\n", "a\n\"b\"|c 5\" d", spans},
	})
}

func TestJoinedFiles(t *testing.T) {
	wide := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	checkRows(t, pair, []rowsCase{
		{"a.csv", "who,size\na,1\n\ufeff\"who\",\"size\"\r\nb,2\r\n Who ,SIZE,\rc,3\r", "a|b|c", ""},
		{"a.tsv", wide("who\tsize\na\t1\n") + wide("who\tsize\nb\t2\n"), "a|b", ""},
		{"a.csv.gz", zipped("who,size\na,1\n") + zipped("\ufeffwho,size\nb,2\n"), "a|b", ""},
		{"a.csv", "sep=;\nSizes;\nwho;size\na;1\nsep=;\nSizes;\nwho;size\nb;2\n", "a|b", ""},
		{"a.csv", "who,size\na,1\nsize,who\n2,b\nwho,size\nc,3\n", "a|b|c", "in another order, in 1 place from line 3 on"},
		{"a.csv", "who,size\na,1\nfull name,size\nb,2\n", "a|full name|b", "another header is in 1 place from line 3 on"},
		{"a.csv", "x,y\na,1\nwho,size\nb,2\n", "b", "above the header, in 2 places from line 1 on"},
		{"a.csv", "who,size\nwho,1\nsize,size\n", "who|size", ""},
		{"a.jsonl", "\ufeff{\"who\":\"a\",\"size\":1}\n\ufeff{\"who\":\"b\ufeff\",\"size\":2}\n", "a|b\ufeff", ""},
	})
	checkRows(t, []Column{texts}, []rowsCase{
		{"a.csv", "prompt\nhello\nprompt\nworld\n", "hello|world", "comes again in 1 place from line 3 on"},
		{"a.txt", "\ufeffprompt\r\na\r\n\ufeff\"Prompt\"\rb\nprompt \nc", "a|b|c", "comes again in 2 places"},
		{"a.csv", "Mine, all\nprompt\na\nMine, all\nprompt\nb\n", "a|b", "comes again"},
		{"a.csv", "prompt\na\ntext\nb\n", "a|text|b", "another header"},
		{"a.csv", "prompt\na\nprompt, id\nb, 1\n", "a|prompt, id|b, 1", "another header is in 1 place from line 3 on"},
		{"a.csv", "Why?\ntext\nb\n", "b", "above the header, in 1 place from line 1 on"},
		{"a.csv", "prompt\nWhy?prompt\nb\n", "Why?prompt|b", "stuck to the end of a value in 1 place from line 2 on"},
		{"a.csv", "text\nGive the context\nWrite a text\nText?\n", "Give the context|Write a text|Text?", "another header"},
	})
	_, err := readAll(write(t, "a.parquet", parquetFile(t, 2)+parquetFile(t, 2)), parquetColumns...)
	wantError(t, err, "is several Parquet files joined end to end")
}

func TestAMarkAtTheStartOfALineIsDroppedWhereverAReadEnds(t *testing.T) {
	got, err := io.ReadAll(decode(iotest.OneByteReader(strings.NewReader("a\r\n\ufeffb\ufeff\r\ufeff\uff01\n\xef")), unnamed))
	if want := "a\nb\ufeff\n\uff01\n\xef"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestOneColumnOfTextsMayHoldCommas(t *testing.T) {
	checkRows(t, []Column{texts}, []rowsCase{
		{"a.csv", "prompt\nHello, world\n\"a, b\"\n,,\n1,2,3\nDear Al,\n", "Hello, world|a, b|1,2,3|Dear Al,", ""},
		{"a.csv", "prompt\nSay \"a\", then b\n\"To be\", who said it?\n\"x\",\n\"\"\n", `Say "a", then b|"To be", who said it?|x`, ""},
	})
	for content, want := range map[string]string{
		"prompt\n\"a\nb\n":              "a.csv:2: a quote",
		"prompt\n\"a\nb \"c\" d\n":      "a.csv:2: a quote",
		"Text\nprompt,size\nhello,2\n":  `a.csv:2: "prompt,size" looks like the header of several columns`,
		"prompt\n\"prompt\",\"id\"\n":   "looks like the header of several columns",
		"prompt,size\nHello, world,2\n": "the header has 2 fields",
		"sep=\t\nprompt\nHello\t2\nb\n": "a.csv:3: the header has 1 fields",
	} {
		_, err := readAll(write(t, "a.csv", content), texts)
		wantError(t, err, want)
	}
	// In a column of numbers, the comma could be a decimal mark.
	_, err := readAll(write(t, "a.csv", "size\n1,234\n"), pair[1])
	wantError(t, err, "the header has 1 fields")
}

func TestOneColumnReadsWhatAWriterOfCSVWrote(t *testing.T) {
	path := write(t, "a.csv", "")
	rapid.Check(t, func(rt *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(rapid.StringMatching(`[ a,;"\t\né]{0,6}x[,"\n]?`), 1, 1), 1, 5).Draw(rt, "rows")
		var b bytes.Buffer
		_ = csv.NewWriter(&b).WriteAll(append([][]string{{"prompt"}}, rows...))
		r, err := OpenBytes(path, b.Bytes(), texts)
		if err != nil {
			rt.Fatal(err)
		}
		var got [][]string
		for r.Next() {
			got = append(got, []string{r.Field(0).Text})
		}
		if r.Err() != nil || !cmp.Equal(rows, got) {
			rt.Fatalf("got %q, %v", got, r.Err())
		}
	})
}

func TestNamedEncodings(t *testing.T) {
	for _, c := range []struct{ encoding, content, want string }{
		{"windows-1252", "who,size\r\n\x93Zo\xeb\x94 \x80,1\r\n", "“Zoë” €"},
		{"CP1252", zipped(`{"who":"Zo` + "\xeb" + `","size":1}`), "Zoë"},
		{"windows-1252", "\ufeffwho,size\nZoë,1\n", "Zoë"},
		{"macintosh", "who,size\rZo\x91,1\r", "Zoë"},
		{"shift_jis", "who|size\n\x83\x7c|1\n", "ポ"},
		{"utf-16le", "w\x00h\x00o\x00,\x00s\x00i\x00z\x00e\x00\n\x00\xeb\x00,\x001\x00", "ë"},
		{"utf-8", "who,size\n\ufffd,1\n", "\ufffd"},
	} {
		if got, _, err := firstValues(write(t, "a", c.content), charset.Field(c.encoding), pair...); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.encoding, got, err, c.want)
		}
	}
	for encoding, want := range map[string]string{
		"":            "name its encoding, as --encoding windows-1252 does",
		"utf8":        "is not UTF-8 text",
		"shift_jis":   "is not shift_jis text; correct the encoding",
		"ansi":        `"ansi" is not an encoding`,
		"iso-2022-kr": "is not an encoding that can be read",
	} {
		_, _, err := firstValues(write(t, "a.csv", "size,who\n1,Zo\xff\n"), charset.Flag(encoding), pair...)
		wantError(t, err, want)
	}
}

func TestWideFiles(t *testing.T) {
	repeat := func(format string, n int) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, format, i)
		}
		return b.String()
	}
	files := func(n int) map[string]string {
		return map[string]string{
			"a.csv":        "who,size" + repeat(",%d", n) + "\na,1" + repeat(",%d", n),
			"a.tsv":        "who\tsize" + repeat("\t%d", n) + "\na\t1" + repeat("\t%d", n),
			"semi.csv":     "who;size" + repeat(";%d", n) + "\na;1" + repeat(";%d", n),
			"a.json":       `{"who":"a","size":1` + repeat(`,"c%d":1`, n) + "}",
			"sparse.jsonl": repeat(`{"who":"a","size":1,"c%d":1}`+"\n", n),
		}
	}
	for name, content := range files(mostColumns - 2) {
		if got, err := readAll(write(t, name, content), pair...); err != nil || !cmp.Equal(got[len(got)-1], []string{"a", "1"}) {
			t.Errorf("%s: %v", name, err)
		}
	}
	tooMany := files(100_000)
	var fields schema.FieldList
	for i := range mostColumns + 1 {
		fields = append(fields, schema.NewInt32Node(fmt.Sprint("c", i), parquet.Repetitions.Required, -1))
	}
	var b bytes.Buffer
	if err := file.NewParquetWriter(&b, schema.MustGroup(schema.NewGroupNode("all", parquet.Repetitions.Required, fields, -1))).Close(); err != nil {
		t.Fatal(err)
	}
	tooMany["a.parquet"] = b.String()
	for name, content := range tooMany {
		_, err := readAll(write(t, name, content), pair...)
		wantError(t, err, name+" has over 16,384 columns")
	}
}
