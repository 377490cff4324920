package workload

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"assay/internal/lib/jsonpath"
	"assay/internal/lib/tabular"
)

// otelSpan is an OpenTelemetry span, from OTLP JSON or from a flat export.
type otelSpan struct {
	file, trace, id, parent string
	source                  gjson.Result
	attributes              map[string]gjson.Result
}

func (s *otelSpan) place() string { return s.file + ": span " + tabular.Excerpt(s.id) }

func (s *otelSpan) errorf(format string, args ...any) error {
	return fmt.Errorf("%s %w", s.place(), fmt.Errorf(format, args...))
}

// spanLists are the members under which an export nests its spans.
var spanLists = []string{"resourceSpans", "resource_spans", "batches", "scopeSpans", "scope_spans", "instrumentationLibrarySpans", "spans"}

func spanID(v gjson.Result) gjson.Result {
	return jsonpath.First(v, "span_id", "spanId", "context.span_id")
}

func isSpans(start gjson.Result) bool {
	for start.IsArray() {
		start = start.Get("0")
	}
	if list := jsonpath.First(start, spanLists...); list.IsArray() {
		return start.Get("resourceSpans").Exists() || isSpans(list)
	}
	return spanID(start).Exists() && start.Get("attributes").Exists()
}

func readSpans(path string, text []byte) (spans []*otelSpan, err error) {
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("%s is not UTF-8, as JSON must be; export it again", path)
	}
	var collect func(v gjson.Result, trace string)
	collect = func(v gjson.Result, trace string) {
		if v.IsArray() {
			for _, item := range v.ForEach {
				collect(item, trace)
			}
			return
		}
		trace = cmp.Or(jsonpath.First(v, "trace_id", "traceId", "context.trace_id").String(), trace)
		if id := spanID(v); id.Exists() {
			parent := jsonpath.First(v, "parent_span_id", "parentSpanId", "parent_id").String()
			spans = append(spans, &otelSpan{path, trace, id.String(), parent, v, attributesOf(v.Get("attributes"))})
		} else if list := jsonpath.First(v, spanLists...); list.IsArray() {
			collect(list, trace)
		} else if v.Get("attributes").Exists() {
			err = fmt.Errorf("%s: span %d has no span_id; export it again", path, len(spans)+1)
		}
	}
	for documents := json.NewDecoder(bytes.NewReader(text)); err == nil; {
		var raw json.RawMessage
		if err := documents.Decode(&raw); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, jsonError(path, text, 0, err)
		}
		collect(gjson.ParseBytes(raw), path)
	}
	return spans, err
}

// attributesOf takes an object, or OTLP's list of keys and typed values.
func attributesOf(v gjson.Result) map[string]gjson.Result {
	if !v.IsArray() {
		return v.Map()
	}
	attributes := map[string]gjson.Result{}
	for _, pair := range v.ForEach {
		attributes[pair.Get("key").Str] = gjson.Parse(plainJSON(pair.Get("value")))
	}
	return attributes
}

// plainJSON takes the types off one of OTLP's values.
func plainJSON(typed gjson.Result) string {
	var items []string
	for kind, v := range typed.ForEach {
		switch kind.Str {
		case "arrayValue", "array_value":
			for _, item := range v.Get("values").Array() {
				items = append(items, plainJSON(item))
			}
			return "[" + strings.Join(items, ",") + "]"
		case "kvlistValue", "kvlist_value":
			for _, pair := range v.Get("values").Array() {
				items = append(items, pair.Get("key").Raw+":"+plainJSON(pair.Get("value")))
			}
			return "{" + strings.Join(items, ",") + "}"
		default:
			return v.Raw
		}
	}
	return "null"
}

// attribute is the first of these that the span has, with "gen_ai." before its name.
func (s *otelSpan) attribute(names ...string) gjson.Result {
	for _, name := range names {
		if v := s.attributes["gen_ai."+name]; v.Type != gjson.Null {
			return v
		}
	}
	return gjson.Result{}
}

// structure is an attribute that may have been saved as a text of JSON.
func (s *otelSpan) structure(name string) (gjson.Result, error) {
	v := s.attribute(name)
	if v.Type != gjson.String {
		return v, nil
	}
	if !gjson.Valid(v.Str) {
		return v, s.errorf("has a gen_ai.%s that is not JSON; if the exporter cut it short, raise its limit on an attribute's length", name)
	}
	return gjson.Parse(v.Str), nil
}

// count is 0 for one that is not there.
func (s *otelSpan) count(names ...string) (int32, error) {
	v := s.attribute(names...)
	n, err := strconv.ParseFloat(cmp.Or(v.String(), "0"), 64)
	if err != nil || n < 0 || n != float64(int32(n)) {
		return 0, s.errorf("has a gen_ai.%s of %s; make it a whole number, and not negative", names[0], tabular.Excerpt(v.String()))
	}
	return int32(n), nil
}

// instant reads the span's "start" or "end". A time without a zone is UTC.
func (s *otelSpan) instant(which string) (time.Time, error) {
	v := jsonpath.First(s.source, which+"TimeUnixNano", which+"_time_unix_nano", which+"_time")
	text := strings.Replace(v.String(), " ", "T", 1)
	// Below this a number is in some other unit, since it would be a time in 1973.
	const leastNanoseconds = 1e17
	if ns, err := strconv.ParseInt(text, 10, 64); err == nil && (ns >= leastNanoseconds || !s.source.Get(which+"_time").Exists()) {
		return time.Unix(0, ns), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, s.errorf("has the %s time %s; write it as 2024-01-31T18:05:00.250Z, or in Unix nanoseconds", which, tabular.Excerpt(v.String()))
}
