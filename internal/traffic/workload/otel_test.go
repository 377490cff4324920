package workload

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"assay/internal/lib/testenv"
)

// flatSpan starts and ends at so many seconds.
func flatSpan(id, parent string, from, to int, attributes string) string {
	return fmt.Sprintf(`{"trace_id": "t", "span_id": %q, "parent_span_id": %q, "start_time": "2026-01-01T00:00:%02d", "end_time": "2026-01-01T00:00:%02d", "attributes": {%s}}`,
		id, parent, from, to, attributes)
}

func counted(in, out int) string {
	return fmt.Sprintf(`"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": %d, "gen_ai.usage.output_tokens": %d`, in, out)
}

func spanFile(spans ...string) string { return `{"spans": [` + strings.Join(spans, ",") + `]}` }

var flatSpans = spanFile(
	flatSpan("agent", "", 0, 20, `"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.output_tokens": 99`),
	flatSpan("last", "agent", 10, 11, counted(40, 4)), flatSpan("first", "agent", 1, 2, counted(10, 1)),
	flatSpan("left", "agent", 3, 8, counted(20, 2)), flatSpan("right", "agent", 4, 6, counted(5, 3)),
	flatSpan("again", "right", 4, 6, counted(5, 3)), flatSpan("tool", "agent", 8, 9, `"gen_ai.operation.name": "execute_tool"`),
)

const otlpSpans = `{"resourceSpans": [{"scopeSpans": [{"spans": [
	{"traceId": "0a", "spanId": "01", "startTimeUnixNano": "1700000005000000000", "endTimeUnixNano": "1700000006000000000", "attributes": [
		{"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}, {"key": "gen_ai.usage.output_tokens", "value": {"intValue": "7"}},
		{"key": "gen_ai.system_instructions", "value": {"stringValue": "[{\"type\": \"text\", \"content\": \"Be brief\"}]"}},
		{"key": "gen_ai.input.messages", "value": {"arrayValue": {"values": [{"kvlistValue": {"values": [
			{"key": "role", "value": {"stringValue": "user"}},
			{"key": "parts", "value": {"arrayValue": {"values": [{"kvlistValue": {"values": [
				{"key": "type", "value": {"stringValue": "text"}}, {"key": "content", "value": {"stringValue": "Hi there"}}]}}]}}}]}}]}}}]}]}]}]}
{"resourceSpans": [{"scopeSpans": [{"spans": [
	{"traceId": "0b", "spanId": "01", "startTimeUnixNano": 1700000001000000000, "endTimeUnixNano": 1700000002000000000, "attributes": [
		{"key": "gen_ai.prompt.0.role", "value": {"stringValue": "user"}}, {"key": "gen_ai.prompt.0.content", "value": {"stringValue": "Hello"}},
		{"key": "gen_ai.usage.prompt_tokens", "value": {"intValue": 9}}, {"key": "gen_ai.usage.completion_tokens", "value": {"intValue": 2}}]}]}]}]}`

func TestSpansThatOverlapRunSideBySide(t *testing.T) {
	w, err := readText(t, flatSpans, TraceOptions{})
	wantGraphs(t, w, err, "[] 0s 10/1 -1:0, [0] 1s 20/2 0:10, [0] 2s 5/3 -1:0, [1 2] 2s 40/4 1:20")
	if len(w.Notes) != 1 || !strings.Contains(w.Notes[0], "in 3 spans there are no messages") {
		t.Errorf("notes: %q", w.Notes)
	}
}

func TestEachTraceOfAnOTLPExportIsASession(t *testing.T) {
	w, err := readText(t, otlpSpans, TraceOptions{})
	wantGraphs(t, w, err, "[] 0s 9/2 -1:0", "[] 0s 4/7 -1:0")
	if w.Duration() != 4*time.Second {
		t.Errorf("the sessions start %v apart", w.Duration())
	}
}

func TestATraceMayLieInSeveralFiles(t *testing.T) {
	first, second := flatSpan("a", "", 0, 1, counted(10, 1)), flatSpan("b", "a", 3, 4, counted(20, 2))
	w, err := ReadTrace(folderOf(t, map[string]string{"1.json": spanFile(second), "2.jsonl": first + "\n" + second}), TraceOptions{})
	wantGraphs(t, w, err, "[] 0s 10/1 -1:0, [0] 2s 20/2 0:10")
}

func TestBadSpansAreNamed(t *testing.T) {
	for want, content := range map[string]string{
		`span "a" is its own ancestor`:          spanFile(flatSpan("a", "b", 0, 1, counted(1, 1)), flatSpan("b", "a", 2, 3, counted(1, 1))),
		`span "s" is its own ancestor`:          spanFile(flatSpan("a", "s", 0, 1, counted(1, 1)), flatSpan("s", "s", 2, 3, "")),
		`span "a" ends before it starts`:        spanFile(flatSpan("a", "", 2, 1, counted(1, 1))),
		`span "a" has the end time`:             spanFile(flatSpan("a", "", 2, 99, counted(1, 1))),
		`gen_ai.usage.input_tokens of "-1"`:     spanFile(flatSpan("a", "", 0, 1, counted(-1, 1))),
		`gen_ai.input.messages that is not JSO`: spanFile(flatSpan("a", "", 0, 1, `"gen_ai.input.messages": "[{\"role\": \"us"`)),
		`has no span of a request`:              spanFile(flatSpan("a", "", 0, 1, `"http.method": "GET"`)),
	} {
		if _, err := readText(t, content, TraceOptions{}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "trace") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARequestFollowsExactlyThoseThatHadEndedAndStartsOnTime(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		var requests []spanRequest
		start := time.Unix(0, 0)
		for range rapid.IntRange(1, 12).Draw(rt, "spans") {
			start = start.Add(time.Duration(rapid.IntRange(0, 3).Draw(rt, "gap")) * time.Second)
			requests = append(requests, spanRequest{start: start, end: start.Add(time.Duration(rapid.IntRange(1, 6).Draw(rt, "length")) * time.Second)})
		}
		follows := make([][]int32, len(requests))
		for i, c := range callsByTime(requests) {
			free := requests[0].start
			for _, before := range c.After {
				if follows[i] = append(append(follows[i], before), follows[before]...); requests[before].end.After(free) {
					free = requests[before].end
				}
			}
			for j, earlier := range requests {
				if slices.Contains(follows[i], int32(j)) == earlier.end.After(requests[i].start) || !free.Add(c.Pause).Equal(requests[i].start) {
					rt.Fatalf("%d follows %v after %v", i, follows[i], c.Pause)
				}
			}
		}
	})
}

func TestPublishedSpans(t *testing.T) {
	w, err := ReadTrace(filepath.Join(testenv.Need(t, "ASSAY_TESTDATA", "the public data"), "otel", "fan_in_dependencies.json"), TraceOptions{})
	if err != nil {
		t.Fatal(err)
	}
	// The second and third overlap, and the fourth starts a second after the third has ended.
	if last := w.Sessions[0].Calls[3]; !slices.Equal(last.After, []int32{1, 2}) || last.Pause != time.Second {
		t.Error(graph(w.Sessions[0]))
	}
}
