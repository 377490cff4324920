package artifacts

import (
	"fmt"
	"slices"
	"strings"
	"testing"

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
