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
