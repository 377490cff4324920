package artifacts

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const markupText = "</title></svg></pre><script>alert(1)</script><img src=x onerror=alert(1)> | [a](http://example.com) @team ``` **b**"

func TestReportRanksNoWorkloadAgainstAnother(t *testing.T) {
	run := pageRun{cells: []pageCell{
		{serving: "a", baseMS: 40, perHour: 3.6}, {serving: "b", baseMS: 40, perHour: 7.2},
		{serving: "a", workload: "it's batch", baseMS: 40, perHour: 72}, {serving: "b", workload: "it's batch", baseMS: 40, perHour: 36},
	}}.record(t, emptyStore(t))
	wantWords(t, written(t, "md")(run.Report(t.Context())),
		"| chat | concurrent | p95 e2e ≤ 300ms | a | 0.0125 USD per 1,000 requests at 16 streams |",
		"| it's batch | concurrent | p95 e2e ≤ 300ms | b | 0.125 USD per 1,000 requests at 16 streams |",
		"### Workload chat\n\n**Deploy a at", "### Workload it's batch\n\n**Deploy b at", "**50 % less** (no range")
}

func TestReportOfARunWithNoFigures(t *testing.T) {
	store := emptyStore(t)
	run := pageRun{note: markupText, unsealed: true, cells: []pageCell{{serving: "a", failure: "no such model"}}}.record(t, store)
	markdown := written(t, "md")(run.Report(t.Context()))
	wantWords(t, markdown, "> **Unfinished.**", "no cell could be measured", "no such model", "Only a finished run can be exported")
	for _, live := range []string{"<script", "<img", " [a](", "://", "@team", "```", "**b**"} {
		if strings.Contains(markdown, live) {
			t.Errorf("%q is live in:\n%s", live, markdown)
		}
	}
	// The workload's input and output lengths are known without a measurement.
	if html := written(t, "html")(run.Report(t.Context())); strings.Contains(html, "<script") || strings.Count(html, "<figure") != 2 {
		t.Errorf("the page has a script or an empty plot:\n%s", html)
	}
}

func TestReportsFollowRetractionsAndTerms(t *testing.T) {
	store := emptyStore(t)
	at := func(commit string, limitMS int64, perHour float64) *Run {
		return pageRun{commit: strings.Repeat(commit, 40), limitMS: limitMS, cells: []pageCell{{serving: "a", baseMS: 40, perHour: perHour}}}.record(t, store)
	}
	at("1", 100, 3.6)
	at("2", 300, 3.6)
	wrong := at("3", 300, 0.36)
	at("4", 300, 7.2)
	pageCheck(t, store.Retract(wrong, "the price was mistyped"))

	all, err := store.All()
	pageCheck(t, err)
	defer all.Close()
	history := written(t, "md")(all.History(t.Context(), "m/bf16/a/gpu/chat"))
	wantWords(t, history, "At 4444444 it costs 0.0250 USD per 1,000 requests, against 0.0125 at 2222222.", "100ms | not comparable with the latest")
	if strings.Contains(history, "3333333") {
		t.Errorf("the retracted run is in:\n%s", history)
	}

	wrong, err = store.Open(wrong.Info.RunID)
	pageCheck(t, err)
	defer wrong.Close()
	path, err := wrong.LeaveReport(t.Context())
	pageCheck(t, err)
	html, err := os.ReadFile(path)
	pageCheck(t, err)
	wantWords(t, string(html), "<title>Invalid: canned</title>", "the price was mistyped")
	if filepath.Dir(path) != store.location() {
		t.Errorf("the page is at %s, and not beside the runs", path)
	}
}
