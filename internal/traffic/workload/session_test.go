package workload

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/internal/lib/testenv"
	"assay/internal/traffic/load"
)

// graph words each call as "after pause input/output from:shared".
func graph(s Session) string {
	var calls []string
	for _, c := range s.Calls {
		calls = append(calls, fmt.Sprintf("%v %v %d/%d %d:%d", c.After, c.Pause, c.Input, c.Output, c.From, c.Shared))
	}
	return strings.Join(calls, ", ")
}

func wantGraphs(t *testing.T, w *Workload, err error, want ...string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range w.Sessions {
		got = append(got, graph(s))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func folderOf(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

const agentTrace = `{"block_size": 16, "hash_id_scope": "local", "requests": [
	{"t": 0, "in": 40, "out": 5, "hash_ids": [1, 2], "api_time": 2, "think_time": 0},
	{"t": 13, "type": "subagent", "duration_ms": 10000, "requests": [
		{"t": 0, "in": 20, "out": 6, "hash_ids": [7], "api_time": 1}, {"t": 5, "in": 36, "out": 7, "hash_ids": [7, 8], "api_time": 4, "think_time": 3.5}]},
	{"t": 34, "type": "subagent", "duration_ms": 30000, "requests": [{"t": 0, "in": 33, "out": 8, "hash_ids": [7, 9], "api_time": 30}]},
	{"t": 20, "in": 70, "out": 9, "hash_ids": [1, 2, 3, 4], "api_time": 1, "think_time": 18},
	{"t": 22, "in": 0, "out": 0},
	{"t": 40, "in": 64, "out": 4, "hash_ids": [1, 2, 3, 5], "think_time": 18}]}`

func TestSubAgentsRunBesideTheirParentFromTheirStart(t *testing.T) {
	w, err := readText(t, agentTrace, TraceOptions{})
	// The sub-agents begin at 3 s and 4 s, and end at 12 s and 34 s. The parent's second request waits only for the first of them.
	wantGraphs(t, w, err, "[] 0s 40/5 -1:0, [0] 1s 20/6 -1:0, [1] 3.5s 36/7 1:16, [0] 2s 33/8 1:16, [0 2] 8s 70/9 0:32, [4 3] 6s 64/4 4:48")
	if share, _ := w.SharedPrefixes(); share != 112.0/263 || w.Dropped != 1 {
		t.Errorf("shares %v, and drops %d", share, w.Dropped)
	}
}

func TestPublishedAgentTraces(t *testing.T) {
	w, err := ReadTrace(filepath.Join(testenv.Need(t, "ASSAY_TESTDATA", "the public data"), "weka"), TraceOptions{})
	if err != nil {
		t.Fatal(err)
	}
	// The files' own totals.
	if input, output := w.Lengths(); len(w.Rows) != 4 || len(input) != 103 || input.Sum() != 5_422_389 || output.Sum() != 57_996 {
		t.Errorf("%d sessions, %d requests, %d tokens in and %d out", len(w.Rows), len(input), input.Sum(), output.Sum())
	}
	// Three sub-agents start within a second of the first reply, which shows that their t is their end.
	started := 0
	for _, c := range w.Sessions[0].Calls {
		if slices.Equal(c.After, []int32{0}) && c.Pause > 0 && c.Pause < time.Second {
			started++
		}
	}
	if started != 3 {
		t.Errorf("%d sub-agents follow the first request at once", started)
	}
}

func TestRowsMakeSessions(t *testing.T) {
	row := func(id string, in int, more string) string {
		return fmt.Sprintf(`{"session_id": %q, "input_length": %d, "output_length": 5%s}`+"\n", id, in, more)
	}
	for name, c := range map[string]struct {
		rows    string
		options SessionOptions
		want    []string
		note    string
	}{
		"what turns add": {
			rows: row("a", 50, "") + row("b", 9, "") + row("a", 50, `, "delay": 250`) + row("a", 10, ""),
			want: []string{"[] 0s 50/5 -1:0, [0] 250ms 105/5 0:50, [1] 0s 120/5 1:105", "[] 0s 9/5 -1:0"}, note: "what a turn adds",
		},
		"whole prompts": {rows: row("a", 50, "") + row("a", 80, ""), want: []string{"[] 0s 50/5 -1:0, [0] 0s 80/5 0:50"}, note: "whole prompt that extends"},
		"as the user says": {
			rows: row("a", 50, "") + row("a", 80, ""), options: SessionOptions{History: "added"}, want: []string{"[] 0s 50/5 -1:0, [0] 0s 135/5 0:50"},
		},
		"blocks, some of them shared": {
			rows: row("a", 32, `, "hash_ids": [1, 2]`) + row("a", 48, `, "hash_ids": [1, 2, 3]`) + row("b", 32, `, "hash_ids": [1, 4]`),
			want: []string{"[] 0s 32/5 -1:16, [0] 0s 48/5 0:32", "[] 0s 32/5 -1:16"},
		},
		"a time for the first turn alone": {
			rows: row("a", 9, `, "timestamp_ms": 900`) + row("a", 9, `, "delay": 7`) + row("b", 3, `, "timestamp_ms": 100`), options: SessionOptions{History: "whole"},
			want: []string{"[] 0s 3/5 -1:0", "[] 0s 9/5 -1:0, [0] 7ms 9/5 0:9"},
		},
		"times out of order": {
			rows: row("a", 20, `, "timestamp_s": 5`) + row("a", 10, `, "timestamp_s": 1`), options: SessionOptions{History: "whole"},
			want: []string{"[] 0s 10/5 -1:0, [0] 4s 20/5 0:10"}, note: "for want of a delay",
		},
		"a column by name": {
			rows: "Session ID,in,out\nx,4,5\n,6,5\nx,4,5\n", options: SessionOptions{Column: "Session ID", History: "added"},
			want: []string{"[] 0s 4/5 -1:0, [0] 0s 13/5 0:4", "[] 0s 6/5 -1:0"},
		},
		"another spelling":  {rows: "Session ID,in,out\nx,4,5\nx,4,5\n", note: "columns.session"},
		"left apart":        {rows: row("a", 1, "") + row("a", 1, ""), options: SessionOptions{Column: "none"}, note: "sent apart"},
		"no id comes twice": {rows: row("a", 1, `, "delay": 5`) + row("b", 1, ""), note: "pauses are not kept"},
	} {
		t.Run(name, func(t *testing.T) {
			w, err := readText(t, c.rows, TraceOptions{Sessions: c.options})
			wantGraphs(t, w, err, c.want...)
			if notes := strings.Join(w.Notes, "\n"); !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
				t.Errorf("notes: %s", notes)
			}
		})
	}
}

func TestBadSessionsAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		`{"hash_id_scope": "local", "requests": [{"t": 0, "in": 5, "out": 1}, {"t": 1, "requests": [{"in": 5}]}]}`: "s.json: entry 1 of the sub-agent in entry 2 has no time",
		`{"hash_id_scope": "local", "requests": [{"t": 0, "in": -5, "out": 1}]}`:                                   "s.json: entry 1 has -5 tokens in",
		`{"hash_id_scope": "local", "requests": [{"t": 0, "in": 5, "out": 1, "hash_ids": [1]}]}`:                   "no block_size",
		`{"hash_id_scope": "local", "requests": [` + "\n" + `{"t": "noon"}]}`:                                      "s.json:2: requests.t cannot be of type string",
		`{"hash_id_scope": "local", "requests": [{"t": 0, "in"`:                                                    "s.json is damaged or cut short",
		`{"hash_id_scope": "local", "requests": []}`:                                                               "has no request",
		`{"session_id": 1, "in": 1, "out": 1}` + "\n" + `{"session_id": 1, "in": 1, "out": 1, "delay": -3}`:        `s.json:2: delay "-3" is negative`,
	} {
		if _, err := ReadTrace(folderOf(t, map[string]string{"s.json": content}), TraceOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}

func TestAFolderIsItsFilesEndToEnd(t *testing.T) {
	w, err := ReadTrace(folderOf(t, map[string]string{
		"1.csv": "time_s,in,out\n10,1,1\n12,2,1\n", "2.jsonl": `{"time_s": 5, "in": 3, "out": 1}`, "README.txt": "no data", ".3.csv": "hidden", "notes.md": "",
	}), TraceOptions{})
	if want := []Row{{1, 1, 0, 1, false}, {2, 1, 2 * time.Second, 1, false}, {3, 1, 4 * time.Second, 1, false}}; err != nil || !slices.Equal(w.Rows, want) {
		t.Fatal(w, err)
	}
	w, err = ReadTrace(folderOf(t, map[string]string{"1.csv": "session_id,in,out\na,1,1\n", "2.csv": "session_id,in,out\na,2,1\na,9,1\n"}), TraceOptions{})
	wantGraphs(t, w, err, "[] 0s 1/1 -1:0", "[] 0s 2/1 -1:0, [0] 0s 9/1 0:2")
	for want, files := range map[string]map[string]string{
		"no data file":          {"LICENSE": "x"},
		"keep one kind":         {"a.json": agentTrace, "b.csv": "in,out\n1,1\n"},
		"b.json is empty":       {"a.json": agentTrace, "b.json": ""},
		"b.csv has times, or":   {"a.csv": "in,out\n1,1\n", "b.csv": "time_s,in,out\n1,1,1\n"},
		`b.csv:2: in "x" is no`: {"a.csv": "in,out\n1,1\n", "b.csv": "in,out\nx,1\n"},
	} {
		if _, err := ReadTrace(folderOf(t, files), TraceOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPausesAreCappedOrReplacedAndPromptsClipped(t *testing.T) {
	w, err := readText(t, agentTrace, TraceOptions{})
	w.CapPauses(5 * time.Second)
	w.Clip(40, 6)
	wantGraphs(t, w, err, "[] 0s 40/5 -1:0, [0] 1s 20/6 -1:0, [1] 3.5s 36/6 1:16, [0] 2s 33/6 1:16, [0 2] 5s 40/6 0:32, [4 3] 5s 40/4 4:40")
	if len(w.Notes) != 2 || !strings.HasPrefix(w.Notes[0], "2 of 5 pauses") || !strings.HasPrefix(w.Notes[1], "2 of 6 prompts") || !w.Rows[0].Clipped {
		t.Errorf("notes: %q", w.Notes)
	}
	if err := w.Fits(45); err == nil || !strings.Contains(err.Error(), "request 5 of ") || w.Fits(46) != nil {
		t.Errorf("in a context of 45: %v", err)
	}
	if w.ReplacePauses(time.Second); w.MeanPause() != time.Second || w.SessionLength(0) != 4*time.Second {
		t.Errorf("pauses of %v, and %v in all", w.MeanPause(), w.SessionLength(0))
	}
}

// playAll sends steps and all that follow, one at a time, and returns the requests by turn.
func playAll(steps []load.Step) map[int]load.Request {
	sent := map[int]load.Request{}
	for ; len(steps) > 0; steps = steps[1:] {
		r := steps[0].Build()
		sent[r.Turn], steps = r, append(steps, r.Next(fmt.Sprint("reply ", r.Turn), true)...)
	}
	return sent
}

func sharedWords(a, b string) (n int) {
	x, y := strings.Fields(a), strings.Fields(b)
	for n < min(len(x), len(y)) && x[n] == y[n] {
		n++
	}
	return n
}

func TestPromptsShareExactlyTheBlocksThatTheFileNames(t *testing.T) {
	const size = 16
	rapid.Check(t, func(rt *rapid.T) {
		blocks := rapid.SliceOfN(rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(1, 2), 1, 5), 2, 5), 1, 3).Draw(rt, "blocks")
		scope := rapid.SampledFrom([]string{"local", "global"}).Draw(rt, "scope")
		var file strings.Builder
		for _, session := range blocks {
			var requests []string
			for i, ids := range session {
				requests = append(requests, fmt.Sprintf(`{"t": %d, "in": %d, "out": 1, "hash_ids": %s}`, i, size*len(ids)+9, strings.ReplaceAll(fmt.Sprint(ids), " ", ",")))
			}
			fmt.Fprintf(&file, `{"block_size": %d, "hash_id_scope": %q, "requests": [%s]}`+"\n", size, scope, strings.Join(requests, ","))
		}
		w, err := readText(t, file.String(), TraceOptions{})
		if err != nil {
			rt.Fatal(err)
		}
		type sent struct {
			load.Request
			play int
			ids  []int
		}
		var all []sent
		plays := w.Plays(Trial{Salt: rapid.Uint64().Draw(rt, "salt"), Keep: true, InOrder: true})
		for k := range 2 * len(blocks) {
			for turn, r := range playAll(plays.Begin(load.Measured, k)) {
				all = append(all, sent{r, k, blocks[k%len(blocks)][turn-1]})
			}
		}
		for i, a := range all {
			if n := len(strings.Fields(a.Prompt)); n != size*len(a.ids)+9 || n != a.Asked {
				rt.Fatalf("%d words for %v", n, a.ids)
			}
			for _, b := range all[:i] {
				want := 0
				for (a.play == b.play || scope == "global" && a.play/len(blocks) == b.play/len(blocks)) && want < min(len(a.ids), len(b.ids)) && a.ids[want] == b.ids[want] {
					want++
				}
				// A word or two more can be alike by chance.
				if got := sharedWords(a.Prompt, b.Prompt); got < size*want || got > size*want+3 || (a.Session == b.Session) != (a.play == b.play) {
					rt.Fatalf("%v of play %d and %v of play %d share %d words", a.ids, a.play, b.ids, b.play, got)
				}
			}
		}
	})
}

func TestEntriesHoldTheMixOfALongRun(t *testing.T) {
	// A reply of 50 tokens takes a nominal second. So the sessions last 1 + 10 + 20 s and 9 s.
	w := &Workload{}
	w.AddSession(Session{Calls: []Call{
		{Input: 20, Output: 50, From: noCall},
		{After: []int32{0}, Pause: 9 * time.Second, Input: 40, Output: 50, Shared: 20},
		{After: []int32{1}, Pause: 19 * time.Second, Input: 60, Output: 50, From: 1, Shared: 40},
	}}, 0)
	w.AddSession(Session{Calls: []Call{{Input: 30, Output: 450, From: noCall}}}, 0)
	plays, next, waited := w.Plays(Trial{Keep: true, LeastCap: 16}), map[int]int{}, time.Duration(0)
	for i := range 400 {
		entry := plays.Inside((float64(i) + 0.5) / 400)
		fill, steps := playAll(entry.Fill)[0], entry.Steps()
		first := steps[0].Build()
		next[first.Asked]++
		waited += steps[0].Pause
		if later := first.Turn > 1; entry.Whole == later || later && (!strings.HasPrefix(first.Prompt, fill.Prompt) || fill.Asked != first.Asked-20 || fill.MaxTokens != 16 || fill.Session != first.Session) {
			t.Fatalf("turn %d follows a fill of %d tokens", first.Turn, fill.Asked)
		}
	}
	// The mean rest of a pause is (9²/2 + 19²/2) / 40 s.
	if want := map[int]int{20: 10, 40: 100, 60: 200, 30: 90}; fmt.Sprint(next) != fmt.Sprint(want) || math.Abs(waited.Seconds()/400-5.525) > 0.01 {
		t.Errorf("entered before %v, with %v to wait", next, waited/400)
	}
}

func TestEveryEntryPlaysTheRestOfItsSessionOnce(t *testing.T) {
	w, _ := readText(t, agentTrace, TraceOptions{})
	plays := w.Plays(Trial{Keep: true})
	rapid.Check(t, func(rt *rapid.T) {
		sent := playAll(plays.Inside(rapid.Float64Range(0, 1).Draw(rt, "share")).Steps())
		for turn, c := range w.Sessions[0].Calls {
			for _, before := range c.After {
				if sent[int(before)+1].Turn != 0 && sent[turn+1].Turn == 0 || sent[6].Turn == 0 {
					rt.Fatalf("turn %d was left out", turn+1)
				}
			}
		}
	})
}

func FuzzSessionDocuments(f *testing.F) {
	f.Add([]byte(agentTrace))
	f.Add([]byte(flatSpans))
	f.Add([]byte(otlpSpans))
	path := filepath.Join(f.TempDir(), "s.json")
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		w, err := ReadTrace(path, TraceOptions{})
		if err != nil || w.Sessions == nil {
			return
		}
		w.Clip(200, 0)
		plays := w.Plays(Trial{Keep: true, InOrder: true})
		for k, s := range w.Sessions {
			if err := s.Check(); err != nil {
				t.Fatal(err)
			}
			if sent := playAll(plays.Begin(load.Measured, k)); len(sent) != len(s.Calls) {
				t.Fatalf("%d of %d calls are played", len(sent), len(s.Calls))
			}
		}
		playAll(plays.Inside(0.5).Steps())
	})
}

func TestALogWithItsNewestRowFirstStillShowsThatPromptsGrow(t *testing.T) {
	w, err := readText(t, "session_id,timestamp,input_tokens,output_tokens\na,2024-01-31T18:05:09Z,300,3\na,2024-01-31T18:05:04Z,200,2\na,2024-01-31T18:05:00Z,100,1\n", TraceOptions{})
	wantGraphs(t, w, err, "[] 0s 100/1 -1:0, [0] 4s 200/2 0:100, [1] 5s 300/3 1:200")
}

func TestOptionsForRowsAreRefusedForADocument(t *testing.T) {
	const span = `{"span_id": "a", "attributes": {}}`
	for want, o := range map[string]SessionOptions{"remove history": {History: "added"}, "remove columns.session": {Column: "gen_ai.conversation.id"}} {
		_, ofLengths := readText(t, agentTrace, TraceOptions{Sessions: o})
		_, ofText := readPromptText(t, "spans.json", span, PromptOptions{Sessions: o})
		for _, err := range []error{ofLengths, ofText} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v: %v", o, err)
			}
		}
	}
}

func TestANoteNamesAMaxThinkBelowASecond(t *testing.T) {
	w, err := readText(t, agentTrace, TraceOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if w.CapPauses(50 * time.Millisecond); !strings.Contains(strings.Join(w.Notes, "\n"), "5 of 5 pauses, of up to 8s, were cut to maxThink (50ms)") {
		t.Error(w.Notes)
	}
}
