package artifacts

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"
)

var updateFiles = flag.Bool("update", false, "record the current SQL as released, and write the files that are generated")

const format1Archive = "testdata/format1/run.tar.gz"

func TestTheSQLIsOnTheReleasedList(t *testing.T) {
	lines := []string{fmt.Sprintf("%s method %d\n", today.twinScript().Hash(), methodVersion)}
	for method := 1; method <= methodVersion; method++ {
		lines = append(lines, fmt.Sprintf("%s method %d\n", methods[method].script.Hash(), method))
	}
	for _, line := range lines {
		list, err := os.ReadFile("released_sql.txt")
		succeed(t, err)
		switch {
		case strings.Contains(string(list), "\n"+line):
		case *updateFiles:
			succeed(t, os.WriteFile("released_sql.txt", append(list, line...), 0o644))
		default:
			t.Fatal("the SQL has changed, and no run made with it would pass an audit; run: go test ./artifacts -run Released -update")
		}
	}
}

// The archive is never made again: it stands for those that people already hold.
func TestFormat1ArchiveStillOpensAndPasses(t *testing.T) {
	archive, err := os.ReadFile(format1Archive)
	succeed(t, err)
	if len(archive) > 200_000 {
		t.Errorf("the archive has %d bytes", len(archive))
	}
	auditSays(t, format1Archive, AuditOptions{}, true, "ok tables", "ok scores")

	run := opened(t, archive)
	table, err := run.Query(context.Background(), "select cell, cost_per_request from decision where chosen")
	succeed(t, err)
	// 3.60 an hour is 0.001 a second, in which four streams finish 4 / 0.10015 requests.
	if rows := table.Records(); len(rows) != 1 || rows[0].Text("cell") != specimenCells[1] || math.Abs(rows[0].Number("cost_per_request")-0.001*0.10015/4) > 1e-12 {
		t.Errorf("decision: %v", rows)
	}
	_, err = run.declaration(true)
	succeed(t, err)
}
