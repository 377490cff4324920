package workload

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/google/go-cmp/cmp"
)

func readText(t *testing.T, content string, o TraceOptions) (*Workload, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trace")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadTrace(path, o)
}

func TestTraceIsSortedAndCleaned(t *testing.T) {
	w, err := readText(t, "arrival_ms,Prompt Tokens,completion_tokens\n900,1,10\n100,2,0\n400,3.0,30\n400,4,40\n,0,5\n", TraceOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want := []Row{{3, 30, 0, 1, false}, {4, 40, 0, 1, false}, {1, 10, 500 * time.Millisecond, 1, false}}
	if diff := cmp.Diff(want, w.Rows); diff != "" || w.Dropped != 2 || !w.Timed || w.Blocks != nil {
		t.Errorf("%+v\n%s", w, diff)
	}
}

func TestLogsWithFailedRequests(t *testing.T) {
	for _, content := range []string{
		"in,out\n5,\n5,3\n111,4\n",
		`{"usage":null} {"usage":{"prompt_tokens":5,"completion_tokens":3}} {"usage":{"input_tokens":111,"output_tokens":4}}`,
		`{"usage":{"input_tokens":5,"output_tokens":3}} {"error":"x"}
		{"usage":{"input_tokens":1,"cache_read_input_tokens":10,"cache_creation_input_tokens":100,"output_tokens":4}}`,
	} {
		w, err := readText(t, content, TraceOptions{})
		if err != nil || w.Dropped != 1 || !slices.Equal(w.Rows, []Row{{5, 3, 0, 1, false}, {111, 4, 0, 1, false}}) {
			t.Errorf("%s: got %+v, %v", content, w, err)
		}
	}
}

func TestTimeUnits(t *testing.T) {
	for _, c := range []struct {
		header, first, second string
		options               TraceOptions
		want                  time.Duration
		assumed               bool
	}{
		{header: "time", first: "1", second: "3.5", want: 2500 * time.Millisecond, assumed: true},
		{header: "time", first: "1", second: "3", options: TraceOptions{TimeUnit: "us"}, want: 2 * time.Microsecond},
		{header: "Time (ms)", first: "1", second: "3", want: 2 * time.Millisecond},
		{header: "timestampNs", first: "1", second: "3", want: 2},
		{header: "ts", first: "1700000000.1", second: "1700000000.223", want: 123 * time.Millisecond},
		{header: "ts", first: "1700000000100", second: "1700000000223", want: 123 * time.Millisecond},
		{header: "ts", first: "1700000000100000000", second: "1700000000223000000", want: 123 * time.Millisecond},
		{header: "timestamp,hash_ids", first: "0,[1]", second: "7,[1]", want: 7 * time.Millisecond},
		{header: "timestamp,hash_ids,chat_id", first: "0,[1],1", second: "7,[1],2", want: 7 * time.Second},
		{header: "when", first: "1", second: "3", options: TraceOptions{Columns: Columns{Time: "when"}, TimeUnit: "s"}, want: 2 * time.Second},
		{header: "when", first: "1", second: "3"},
		{header: "date,time", first: "2025-03-01,23:59:58", second: "2025-03-02,00:00:01.5", want: 3500 * time.Millisecond},
		{header: "Day,Time", first: "12/03/2025,11:00 AM", second: "13/03/2025,1:00 pm", want: 26 * time.Hour},
		{header: "time", first: "45717", second: "45718", options: TraceOptions{TimeUnit: "s"}, want: time.Second},
		{header: "time", first: "noon", second: "dusk", options: TraceOptions{Columns: Columns{Time: "none"}}},
	} {
		w, err := readText(t, "input_length,output_length,"+c.header+"\n1,1,"+c.first+"\n1,1,"+c.second, c.options)
		if err != nil || w.Rows[0].At != 0 || w.Rows[1].At != c.want || w.UnitAssumed != c.assumed || w.Timed != (c.want != 0) {
			t.Errorf("%+v: got %+v, %v", c, w, err)
		}
	}
}

func TestTraceRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"time,input_tokens\n1,2": "trace has no output-length column (found: time, input_tokens); name it with columns.output",
		"in,out\n1,2\n1,-2":      `trace:3: out "-2" is negative`,
		"in,out\n1.5,2":          `trace:2: in "1.5" is not a whole number`,
		"in,out\n":               "no rows",
		"ts,in,out\n20250301105959,1,1\n20250301110000,1,1":                        "ts looks like dates without separators",
		"ts,in,out\n20250301105959123,1,1":                                         "ts looks like dates without separators",
		"ts,in,out\n45717.5,1,1\n45717.51,1,1":                                     "ts looks like a spreadsheet's serial dates",
		"time,in,out\n23:59:58,1,1":                                                `add a column headed "date"; to leave the times unread, set columns.time: "none"`,
		"date,time,in,out\n2025-03-01 10:00,10:00,1,1\n2025-03-01 11:00,11:00,1,1": "has a time of its own",
		"in,out\n,x": `out "x" is not a number`,
		`{"usage":{"input_tokens":1,"output_tokens":-1}}`: `usage.output_tokens "-1" is negative`,
		"in,out\n1,0":                  "all 1 rows have a length of zero",
		"time,in,out\n0,1,1\n1e12,1,1": "give its unit with timeUnit",
		"time,in,out\n0,1,1\n,1,1":     "trace:3: time has no value",
		`{"in":1,"out":1}` + "\n" + `{"in":1,"out":1,"time":3}`: `trace:2: time "3" is the first time`,
	} {
		if _, err := readText(t, content, TraceOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestPublicTraces(t *testing.T) {
	dir := os.Getenv("ASSAY_TESTDATA")
	if dir == "" {
		t.Skip("ASSAY_TESTDATA does not name a folder of public data")
	}
	read := func(name string, rows int) *Workload {
		w, err := ReadTrace(filepath.Join(dir, name), TraceOptions{})
		if err != nil {
			t.Fatal(err)
		}
		if len(w.Rows) != rows || w.UnitAssumed {
			t.Errorf("%s: %d rows, unit assumed: %v", name, len(w.Rows), w.UnitAssumed)
		}
		return w
	}
	// The medians are those of Patel et al., Splitwise, ISCA 2024.
	conv := read("azure/conv.csv", 19366)
	for w, want := range map[*Workload][2]int32{conv: {1020, 129}, read("azure/code.csv", 8819): {1469, 13}} {
		var in, out []int32
		for _, r := range w.Rows {
			in, out = append(in, r.Input), append(out, r.Output)
		}
		slices.Sort(in)
		slices.Sort(out)
		if got := [2]int32{in[len(in)/2], out[len(out)/2]}; got != want {
			t.Errorf("medians %v, want %v", got, want)
		}
	}
	if rate := 19366 / conv.Rows[19365].At.Seconds(); rate < 5.525 || rate > 5.535 {
		t.Errorf("%v requests/s, want 5.53", rate)
	}
	w := read("mooncake/conversation.jsonl", 12031)
	if span := w.Rows[12030].At; w.BlockTokens != 512 || span.Round(10*time.Minute) != time.Hour {
		t.Errorf("Mooncake's hour lasts %v; blocks of %d", span, w.BlockTokens)
	}
}

func TestSyntheticAndClip(t *testing.T) {
	w := Synthetic([]Length{{10, 1}, {200, 3}}, []Length{{5, 2}, {50, 2}})
	w.Clip(100, 0)
	want := []Row{{10, 5, 0, 0.125, false}, {10, 50, 0, 0.125, false}, {100, 5, 0, 0.375, true}, {100, 50, 0, 0.375, true}}
	if diff := cmp.Diff(want, w.Rows); diff != "" {
		t.Error(diff)
	}
}

func TestRowIsCompact(t *testing.T) {
	if size := unsafe.Sizeof(Row{}); size > 24 {
		t.Errorf("a row takes %d bytes", size)
	}
}
