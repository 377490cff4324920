package result

import (
	"context"
	"strings"
	"testing"

	"assay/internal/row"
)

func answering(columns []string, rows ...[]any) row.Query {
	return func(context.Context, string) (*row.Table, error) {
		return &row.Table{Columns: columns, Rows: rows}, nil
	}
}

func TestANullIsNotAZeroAndDoesNotKeepTheLastValue(t *testing.T) {
	got, err := ReadSetScores(t.Context(), answering([]string{"eval", "items", "score", "other"},
		[]any{"a", int64(3), 0.0, "x"}, []any{"b", nil, nil, "x"}, []any{"c", int64(1), int64(1), nil}))
	if err != nil || len(got) != 3 {
		t.Fatal(got, err)
	}
	if got[0].Items != 3 || *got[0].Score != 0 || got[1] != (SetScore{Set: "b"}) || *got[2].Score != 1 {
		t.Errorf("%+v", got)
	}
}

func TestAnUnknownColumnIsAnErrorEvenWithNoRows(t *testing.T) {
	if _, err := ReadSetScores(t.Context(), answering([]string{"eval", "items", "scores"})); err == nil || !strings.Contains(err.Error(), "score") {
		t.Errorf("got %v", err)
	}
}

func TestAnAddedColumnTellsNullFromNotRecorded(t *testing.T) {
	type peak struct {
		Stall Added[*float64] `col:"stall"`
	}
	old, err := readOne[peak](t.Context(), answering([]string{"other"}, []any{1.0}), "")
	if err != nil || old.Stall.Recorded {
		t.Errorf("without the column: %+v, %v", old, err)
	}
	got, err := read[peak](t.Context(), answering([]string{"stall"}, []any{nil}, []any{2.5}), "")
	if err != nil || got[0].Stall != (Added[*float64]{Recorded: true}) || !got[1].Stall.Recorded || *got[1].Stall.Value != 2.5 {
		t.Errorf("with the column: %+v, %v", got, err)
	}
}

func TestATagThatEndsInAnUnderscoreIsAPrefix(t *testing.T) {
	got, err := readOne[StageExtent](t.Context(), answering(
		[]string{"stage", "points", "load_min", "load_max", "requests_min", "requests_max", "seconds_min", "seconds_max"},
		[]any{"sweep", int64(2), 1.0, 2.0, int64(3), int64(4), nil, nil}), "")
	if err != nil || got.Points != 2 || *got.Load.Max != 2 || *got.Requests.Min != 3 || got.Seconds != (Extent{}) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestAValueOfAnotherTypeIsAnError(t *testing.T) {
	for _, value := range []any{"3", 3.5, true} {
		_, err := read[OutcomeCount](t.Context(), answering([]string{"outcome", "requests"}, []any{"ok", value}), "")
		if err == nil || !strings.Contains(err.Error(), "column requests") {
			t.Errorf("%#v: got %v", value, err)
		}
	}
}
