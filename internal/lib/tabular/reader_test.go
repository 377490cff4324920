package tabular

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"assay/internal/lib/charset"
)

var unnamed = charset.Field("")

var pair = []Column{
	{What: "name", Option: "columns.name", Usual: []string{"full_name", "who"}, Fallback: []string{"label"}},
	{What: "size", Option: "columns.size", Usual: []string{"size"}},
}

func write(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func zipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(content))
	w.Close()
	return b.String()
}

func readAll(path string, columns ...Column) ([][]string, error) {
	r, err := Open(path, unnamed, columns...)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var rows [][]string
	for r.Next() {
		var row []string
		for i := range columns {
			v, err := r.Value(i)
			if err != nil {
				return nil, err
			}
			row = append(row, v.Text)
		}
		rows = append(rows, row)
	}
	return rows, r.Err()
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "full_name,size\nZoë,1\nAl,2\n"
	const array = `[{"full_name":"Zoë","size":1},{"size":2,"full_name":"Al"}]`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	for name, content := range map[string]string{
		"clean.csv":       clean,
		"bom.csv":         "\ufeff" + clean,
		"utf16.txt":       utf16,
		"crlf.csv":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"cr.csv":          strings.ReplaceAll(clean, "\n", "\r"),
		"semicolons.csv":  strings.ReplaceAll(clean, ",", ";"),
		"padded.csv":      "size, full_name\n1, \"Zoë\"\n2, Al\n",
		"sep.csv":         "sep=:\n" + strings.ReplaceAll(clean, ",", ":"),
		"title.csv":       "Sizes, by name, in May\n\n# exported\n" + clean,
		"empty-rows.csv":  "full_name,size\n\nZoë,1\n  \n,\nAl,2\n,,",
		"header.csv":      " Full Name ,SIZE,\nZoë,1,\nAl,2\n",
		"joined.csv":      "full_name,size\nZoë,1\nfull_name,size\nAl,2\n",
		"fallback.csv":    "label,size\nZoë,1\nAl,2\n",
		"preferred.csv":   "label,who,size\nx,Zoë,1\ny,Al,2\n",
		"bare-quotes.tsv": "who\tsize\tnote\nZoë\t1\ta 5\" nail\nAl\t2\t\n",
		"zipped.csv.gz":   zipped(clean),
		"lines.jsonl":     "{\"who\":\"Zo\\u00eb\",\"size\":1,\"l\":[{\"a\":1}]}\r\n\r\n{\"who\":\"Al\",\"size\":2}",
		"array.json":      "\ufeff" + array,
		"wrapped.json":    `{"about":{"v":[1e999]},"authors":[{"id":1}],"rows":` + array + `,"n":2}`,
		"wrapped.json.gz": zipped(`{"rows":` + array + `}`),
		"no-extension":    array,
	} {
		got, err := readAll(write(t, name, content), pair...)
		if diff := cmp.Diff([][]string{{"Zoë", "1"}, {"Al", "2"}}, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestRefusals(t *testing.T) {
	long := zipped("who,size\n" + strings.Repeat("Al,2\n", 100_000))
	for _, c := range []struct{ name, content, want string }{
		{"a.csv", "Report\nwho,prompt\nAl,x\n", "a.csv has no size column (found: who, prompt); name it with columns.size"},
		{"a.csv", "2024-01-31T10:00Z,2.5\n2024-01-31T11:00Z,3\n", "a.csv has no header: its first row holds values (2024-01-31T10:00Z, 2.5); add a line"},
		{"a.csv", "x;y\n1;2\n", "(found: x, y)"},
		{"a.csv", "x,y\n\"quoted\nwho,size\n1,2\",3\n", "(found: x, y)"},
		{"a.csv", "who,full name,size\na,b,1\n", `has both "who" and "full name"`},
		{"a.csv", "size,who,size\n1,a,2\n", `has two columns named "size" (numbers 1 and 3), and either could be the size column; delete or rename one`},
		{"a.csv", "size,who,Size\n1,a,2\n", `has both "size" and "Size", and either could be the size column; name one with columns.size`},
		{"a.json", `{"a":[{"who":1,"size":1}],"a":[{"who":1,"size":1}]}`, `has the key "a" twice`},
		{"a.csv", "who,Gr\xf6\xdfe\nAl,1\n", `the name "Gr\xf6\xdfe" is not UTF-8 text; save the file as UTF-8, or name its encoding, as encoding: "windows-1252"`},
		{"a.csv", "title\nwho,size\nAl,1,234\n", "a.csv:3: the header has 2 fields"},
		{"a.csv", "who,size,\nAl,1,234,\n", "a.csv:2: the header has 3 fields"},
		{"a.csv", "who,size,more\nAl,1\n", "a.csv:2: the header has 3 fields"},
		{"a.csv", "who,size\nAl,1\n\"Bo,2\nCy,3\n", "a.csv:3: a quote"},
		{"a.tsv", "size\twho\n1\t5\" nail\n2\t\"Bo\n3\tCy\n", "a.tsv:3: a quote"},
		{"a.csv", "who,size\nAl,1\nTotal,1\n", "a.csv:3: the last row is a total"},
		{"a.csv", "who,size\nZo\xeb,1\n", `a.csv:2: who "Zo\xeb" is not UTF-8`},
		{"a.csv", "w\x00h\x00o\x00", "is not UTF-8"},
		{"a.csv", " \n", "is empty"},
		{"a.csv", "PK\x03\x04", "Excel workbook"},
		{"a.csv", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
		{"a.csv.gz", long[:len(long)-30], "cut short"},
		{"a.parquet", "PAR1 and no more", "damaged or cut short"},
		{"a.json", "[]", "has no records"},
		{"a.json", "[\n{\"who\":1,\"size\":1},\n7]", `a.json:3: "7" is not a record`},
		{"a.json", "{\"about\":\n[1,\n2],\"rows\":[\n{\"who\":1,\"size\":1},\n7]}", `a.json:5: "7" is not a record`},
		{"a.json", `[{"who":1,"size":1}`, "cut short"},
		{"a.json", `[{"who":1,"size":1}] [{"who":2,"size":2}]`, "text follows the array"},
		{"a.json", `{"a":[{"who":1,"size":1}],"b":[{"who":1,"size":1}]}`, `under both "a" and "b"`},
		{"a.json", `{"rows":[{"who":1,"x":1}]}`, "(found: who, x)"},
		{"a.jsonl", "{\"who\":1,\"size\":1}\n\n{\"who\":1,\"si", "a.jsonl:3: not valid JSON"},
		{"a.jsonl", `{"who":1,"size":1,"size":2}`, `"size" has two values`},
		{"a.jsonl", "{\"label\":1,\"size\":1}\n{\"who\":1,\"size\":1}", `has both "who" and "label"`},
	} {
		_, err := readAll(write(t, c.name, c.content), pair...)
		wantError(t, err, c.want)
	}
	if _, err := Open(filepath.Join(t.TempDir(), "absent.csv"), unnamed); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestPipes(t *testing.T) {
	pipe := func(content string) string {
		out, in, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { out.Close() })
		_, _ = in.WriteString(content)
		in.Close()
		return fmt.Sprint("/dev/fd/", out.Fd())
	}
	for _, content := range []string{"who,size\nAl,2\n", `[{"who":"Al","size":2}]`} {
		if got, err := readAll(pipe(content), pair...); err != nil || !cmp.Equal(got, [][]string{{"Al", "2"}}) {
			t.Errorf("%s: got %q, %v", content, got, err)
		}
	}
	_, err := readAll(pipe(`{"who":"Al","size":2}`), pair...)
	wantError(t, err, "cannot be read twice")
}

func TestNamedColumns(t *testing.T) {
	path := write(t, "log.jsonl", `{"size":1,"Byte Count":2,"usage":{"total":3}}`)
	for named, want := range map[string]string{"byte_count": "2", "usage.total": "3"} {
		got, err := readAll(path, Column{Named: named, Usual: []string{"size"}})
		if err != nil || got[0][0] != want {
			t.Errorf("%s: got %v, %v; want %s", named, got, err, want)
		}
	}
	_, err := Open(path, unnamed, Column{Named: "bytes", Option: "columns.size", Optional: true})
	wantError(t, err, `has no column "bytes" (found: size, Byte Count, usage); correct columns.size`)
}

func TestOneColumn(t *testing.T) {
	for name, content := range map[string]string{"a.csv": "who;\nLee, Al;\n", "a.tsv": "who\nLee, Al\n"} {
		if got, err := readAll(write(t, name, content), pair[0]); err != nil || got[0][0] != "Lee, Al" {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "records")
	text := rapid.StringMatching(`[ a-c,;|"\t\né{\[]{0,6}x`)
	rapid.Check(t, func(t *rapid.T) {
		rows := rapid.SliceOfN(rapid.SliceOfN(text, 2, 2), 1, 5).Draw(t, "rows")
		var b bytes.Buffer
		if separator := rapid.SampledFrom([]rune(",;\t|j")).Draw(t, "separator"); separator == 'j' {
			for _, row := range rows {
				_ = json.NewEncoder(&b).Encode(map[string]string{"who": row[0], "size": row[1]})
			}
		} else {
			w := csv.NewWriter(&b)
			w.Comma, w.UseCRLF = separator, rapid.Bool().Draw(t, "crlf")
			_ = w.WriteAll(append([][]string{{"who", "size"}}, rows...))
		}
		if err := os.WriteFile(path, b.Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := readAll(path, pair...); err != nil || !cmp.Equal(rows, got) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{
		"sep=;\nwho;size\n1/2/2024 10:00;1.234,5\n", "t\n\nwho,size\n\"a\"\"\",7\n",
		"T\nwho\na, b\n\"c\n\"\"d\"\nT\n\ufeffwho\n", "who,size\n\"a,1\nb\",2\nSIZE,who\n3,c\n",
		`{"a":{"b":1},"rows":[{"who":"2024-01-31T10:00:00Z","size":1e3}]}`, `{"who":1,"size":2}{}`,
	} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), "records")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, _ = readAll(path, texts)
		r, err := Open(path, unnamed, pair...)
		if err != nil {
			return
		}
		defer r.Close()
		for r.Next() {
			_, _ = r.Elapsed(0)
			_, _ = r.Swallowed(), r.Notes()
			for _, i := range r.Present() {
				r.Field(i)
			}
			if n, _ := r.Count(1); n < 0 {
				t.Errorf("a count of %d", n)
			}
		}
	})
}

// column reads the cells as the size column of a file with that separator.
func column[T any](t *testing.T, separator string, read func(*Reader, int) (T, error), cells ...string) ([]T, error) {
	t.Helper()
	content := "who" + separator + "size\n"
	for _, cell := range cells {
		content += "x" + separator + `"` + cell + "\"\n"
	}
	r, err := Open(write(t, "a.csv", content), unnamed, pair...)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var values []T
	for r.Next() {
		v, err := read(r, 1)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, r.Err()
}
