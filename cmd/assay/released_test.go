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

// decidesAsReleased holds what `show` prints of each named run's decision, the sentence and the table, against what the release printed.
func decidesAsReleased(ts *testscript.TestScript, _ bool, names []string) {
	for _, name := range names {
		_ = ts.Exec("assay", "show", ts.Getenv(name), "--store", "store")
		paragraphs := strings.Split(ts.ReadFile(filepath.Join(ts.Getenv("RELEASE"), "show", name+".txt")), "\n\n")
		if want := strings.Join(paragraphs[1:3], "\n\n"); !strings.HasPrefix(want, "Decision") || !strings.Contains(ts.ReadFile("stdout"), want) {
			ts.Fatalf("the release decided on %s:\n%s", name, want)
		}
	}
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
