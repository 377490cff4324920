package stages

import (
	"context"
	"database/sql"
	"testing"

	"assay/internal/result"
	"assay/internal/row"
)

func TestARefusalCountsTheRequestsBesideIt(t *testing.T) {
	db, err := sql.Open("duckdb", "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	// The first refusal lasts from 50 to 55. Two requests that were served span it, one ended before, and one came after.
	const requests = `with requests as (
		select *, 'measured' as phase, sent_ns as scheduled_ns, sent_ns as request, 'busy' as error
		from (values ('ok', 0, 40), ('ok', 10, 90), ('ok', 45, 120), ('rejected', 50, 55), ('rejected', 52, 70), ('ok', 60, 130)) t(outcome, sent_ns, end_ns))`
	got, err := result.ReadRefusal(t.Context(), func(ctx context.Context, query string) (*row.Table, error) {
		values := make([]any, 3)
		err := db.QueryRowContext(ctx, requests+query).Scan(&values[0], &values[1], &values[2])
		return &row.Table{Columns: []string{"outcome", "error", "beside"}, Rows: [][]any{values}}, err
	})
	if want := (result.Refusal{Outcome: "rejected", Error: "busy", Beside: 2}); err != nil || got != want {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}
