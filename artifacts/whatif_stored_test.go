package artifacts

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/artifacts/internal/layout"
)

func TestAWhatIfRunsNoSQLThatItDoesNotKnow(t *testing.T) {
	f := newForger(t)
	f.replace(layout.SQLFile("60_prices.sql"), "create temp table prices", "create  temp table prices")
	f.reseal()
	run, err := emptyStore(t).Open(f.dir)
	succeed(t, err)
	defer run.Close()
	if _, err := run.WhatIf(t.Context(), Terms{Utilization: 0.5}); err == nil || !strings.Contains(err.Error(), "does not know") {
		t.Errorf("got %v", err)
	}
}

func TestAWhatIfGivesNoFigureFromADamagedFile(t *testing.T) {
	deliveries, points := layout.InterimTable("deliveries"), layout.Table("points")
	for _, c := range []struct {
		want   string
		damage func(f forger) (name string)
		limits map[string]time.Duration
	}{
		{"was changed", func(f forger) string {
			f.rewrite(deliveries, "select * replace (tokens * 2 as tokens) from t")
			return deliveries
		}, nil},
		{"was changed", func(f forger) string {
			f.rewrite(points, "select * replace (requests_per_s * 2 as requests_per_s) from t")
			return points
		}, nil},
		{"cannot be read", func(f forger) string {
			files, err := fs.Glob(os.DirFS(f.dir), "data/raw/requests/"+layout.CellKey(specimenCells[0])+".*")
			succeed(f, err)
			f.remove(files[0])
			return files[0]
		}, map[string]time.Duration{"e2e": time.Minute}},
	} {
		f := newForger(t)
		name := c.damage(f)
		if _, err := decisionUnder(t, f.dir, Terms{Utilization: 0.5, Limits: c.limits}); err == nil || !strings.Contains(err.Error(), "is damaged: "+name+" "+c.want) {
			t.Errorf("with %s damaged, got %v", name, err)
		}
	}
}

func TestAWhatIfDerivesAKeptStepThatWasLost(t *testing.T) {
	f, terms := newForger(t), Terms{Utilization: 0.5}
	want, err := decisionUnder(t, f.dir, terms)
	succeed(t, err)
	f.remove(layout.InterimTable("deliveries"))
	if got, err := decisionUnder(t, f.dir, terms); err != nil || got != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}

func decisionUnder(t *testing.T, dir string, terms Terms) (string, error) {
	t.Helper()
	run, err := emptyStore(t).Open(dir)
	succeed(t, err)
	defer run.Close()
	supposed, err := run.WhatIf(t.Context(), terms)
	if err != nil {
		return "", err
	}
	defer supposed.Close()
	table, err := supposed.Query(t.Context(), "from decision")
	return fmt.Sprint(table), err
}

func TestAuditHoldsTheKeptStepsAgainstTheRawRows(t *testing.T) {
	f := newForger(t)
	f.rewrite(layout.InterimTable("deliveries"), "select * replace (tokens * 2 as tokens) from t")
	f.write(layout.InterimTable("invented"), f.read(layout.Table("runs")))
	f.reseal()
	auditSays(t, f.dir, AuditOptions{}, false, "data/interim/deliveries.parquet, row ", "column tokens", "data/interim/invented.parquet cannot be derived")
}

func TestAnotherPriceOnS3FetchesNoMeasuredRow(t *testing.T) {
	_, proxy := specimenInBucket(t)
	run := openIn(t, bucketStore(t), latest)
	supposed, err := run.WhatIf(t.Context(), Terms{Utilization: 0.5})
	succeed(t, err)
	defer supposed.Close()
	// At half the utilization the specimen's winner, whose four streams finish 4 / 0.10015 requests a second, costs twice as much.
	table, err := supposed.Query(t.Context(), "select round(cost_per_request / (0.001 * 0.10015 / 4), 6), (select count(*) > 0 from caveats) from decision where chosen")
	if succeed(t, err); fmt.Sprint(table.Rows) != "[[2 true]]" {
		t.Errorf("got %v", table.Rows)
	}
	if names := fetched(proxy); slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "raw/") && layout.Owner(name) != "" }) {
		t.Errorf("it fetched %q", names)
	}
}
