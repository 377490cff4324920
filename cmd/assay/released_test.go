package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// releases are the folders that .ci/record-release made, one for each release. They are never made again.
func releases(t *testing.T) []string {
	archives, _ := filepath.Glob("testdata/released/*/work.tar.gz")
	if archives == nil {
		t.Fatal("no release is recorded in testdata/released")
	}
	for i, archive := range archives {
		archives[i], _ = filepath.Abs(filepath.Dir(archive))
	}
	return archives
}

func TestReleasedRuns(t *testing.T) {
	scripts, _ := filepath.Glob("testdata/released/*.txtar")
	runOnReleases(t, scripts)
}

// runOnReleases runs each script in each release's recorded folder, where a variable names each run.
// Programs are looked for in bins first.
func runOnReleases(t *testing.T, scripts []string, bins ...string) {
	fakeSlurm, _ := filepath.Abs("testdata/slurm")
	for _, release := range releases(t) {
		t.Run(filepath.Base(release), func(t *testing.T) {
			testscript.Run(t, testscript.Params{
				Files: scripts,
				Setup: func(env *testscript.Env) error {
					env.Setenv("RELEASE", release)
					env.Setenv("QUEUE", filepath.Join(env.WorkDir, "queue"))
					env.Setenv("PATH", strings.Join(slices.Concat(bins, []string{fakeSlurm, env.Getenv("PATH")}), ":"))
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "unpack": unpackRelease, "decides": decidesAsReleased},
			})
		})
	}
}

func unpackRelease(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("tar", "-xzf", filepath.Join(ts.Getenv("RELEASE"), "work.tar.gz")))
	for line := range strings.FieldsSeq(ts.ReadFile("runs.env")) {
		name, id, _ := strings.Cut(line, "=")
		ts.Setenv(name, id)
	}
}

// releasedClaims finds what a release's words on a decision claimed. The words around each claim may change.
var releasedClaims = regexp.MustCompile(`Simulated:|at \d+ streams?|holds p\d+ \S+ ≤ \S+|\S+ USD per 1,000 requests|\d+ % \w+ than the baseline, \w+|` +
	`\d+ % \w+ to \d+ % \w+|does not separate it from \w+|not confirmed|the server exited with .* ready|costs are at .* utilization`)

// decidesAsReleased holds each named run's decision against what the release printed of it: the cell, every claim, and every entry of the table.
// The latency at the peak, which only a report now has, is looked for there.
func decidesAsReleased(ts *testscript.TestScript, _ bool, names []string) {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	decisionOf := func(shown string) string {
		_, decision, _ := strings.Cut(shown, "Decision for")
		return "Decision for" + strings.Join(strings.Split(decision, "\n\n")[:2], "\n\n")
	}
	for _, name := range names {
		ts.Check(ts.Exec("assay", "report", ts.Getenv(name), "--store", "store", "--format", "md"))
		report := ts.ReadFile("stdout")
		ts.Check(ts.Exec("assay", "show", ts.Getenv(name), "--store", "store"))
		now, then := decisionOf(ts.ReadFile("stdout")), decisionOf(ts.ReadFile(filepath.Join(ts.Getenv("RELEASE"), "show", name+".txt")))

		chosen := regexp.MustCompile(`Deploy (\S+)`).FindStringSubmatch(then)[1]
		if heading, _, _ := strings.Cut(then, "\n"); !regexp.MustCompile(`^` + regexp.QuoteMeta(heading) + `\n(Simulated: )?(Deploy )?` + chosen + ` `).MatchString(now) {
			ts.Fatalf("the release chose %s on %s, under %q:\n%s", chosen, name, heading, now)
		}
		for _, claim := range releasedClaims.FindAllString(oneLine(then), -1) {
			if !strings.Contains(oneLine(now), claim) {
				ts.Fatalf("the release said %q of %s:\n%s", claim, name, now)
			}
		}
		shown := tableOf(now)
		for cell, entries := range tableOf(then) {
			for head, entry := range entries {
				inReport := regexp.MustCompile(`(?m)^\| \**` + cell + `\** \|.* \**` + entry + `\** \|[^|]*\|?$`).MatchString(report)
				if strings.ReplaceAll(entry, " to ", "–") != shown[cell][head] && (head != "e2e at peak" || entry != "–" && !inReport) {
					ts.Fatalf("the release had %q under %q for %s of %s:\n%s\n%s", entry, head, cell, name, now, report)
				}
			}
		}
	}
}

// tableOf reads the table of a printed decision, by cell and by head. The standing has no head.
func tableOf(decision string) map[string]map[string]string {
	_, table, _ := strings.Cut(decision, "\n\n")
	table, _, _ = strings.Cut(table, "\n- ")
	lines, gap := strings.Split(table, "\n"), regexp.MustCompile(`  +`)
	heads, cells := append(gap.Split(lines[0], -1), ""), map[string]map[string]string{}
	for _, line := range lines[1:] {
		entries := gap.Split(line, -1)
		cells[entries[0]] = map[string]string{}
		for i, entry := range entries {
			cells[entries[0]][heads[i]] = entry
		}
	}
	return cells
}

var flagInHelp = regexp.MustCompile(`(?m)^ +(-\w, )?--[\w-]+`)

func TestReleasedCommandsKeepTheirFlags(t *testing.T) {
	for _, release := range releases(t) {
		pages, _ := filepath.Glob(filepath.Join(release, "help", "*.txt"))
		if pages == nil {
			t.Errorf("%s has no help pages", release)
		}
		for _, page := range pages {
			name, now := strings.TrimSuffix(filepath.Base(page), ".txt"), strings.Builder{}
			if status := run(t.Context(), []string{name, "--help"}, &now, os.Stderr); status != 0 {
				t.Errorf("assay %s --help exits %d", name, status)
			}
			for _, flag := range flagInHelp.FindAllString(read(t, page), -1) {
				if !regexp.MustCompile(`(?m)^ +(-\w, )?` + strings.TrimSpace(flag) + `( |$)`).MatchString(now.String()) {
					t.Errorf("assay %s has lost %s", name, strings.TrimSpace(flag))
				}
			}
		}
	}
}
