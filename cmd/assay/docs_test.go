package main

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"assay/cue"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func blocks(page, language string) []string {
	var found []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

func pages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	texts := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../experiments/README.md") {
		texts[path] = read(t, path)
	}
	return texts
}

// quick makes a starter's trials short and its SLO loose, and leaves the rest as init wrote it.
const quick = `
sed -i.old -e 's/^trial: .*/trial: {requests: 8, warmup: "0s"}/' -e 's/^slo: .*/slo: {e2e: "1h", percentile: 50}/' \
	-e 's/sweep: \[.*\]/sweep: [2]/' -e 's/idle: "[^"]*"/idle: "10ms"/' -e 's/prompts: [0-9]*/prompts: 2/' experiment.cue
`

// The README and the guide are followed from top to bottom, as a newcomer would.
func TestTheWalkthroughsRun(t *testing.T) {
	sim := exec.Command("assay", "sim", "--speed", "20", "--startup", "0s")
	out, _ := sim.StdoutPipe()
	if err := sim.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = sim.Process.Kill(), sim.Wait() }()
	url, _ := bufio.NewReader(out).ReadString('\n')

	for _, page := range []string{"README.md", "docs/guide.md"} {
		script := ""
		for line := range strings.Lines(strings.Join(blocks(read(t, "../../"+page), "sh"), "")) {
			line = strings.ReplaceAll(strings.TrimPrefix(line, "bin/"), "http://127.0.0.1:8000", strings.TrimSpace(url))
			// CI runs the make targets themselves, and the server is up already.
			if !strings.HasPrefix(line, "make") && !strings.HasPrefix(line, "assay sim") {
				script += line
			}
			if strings.HasPrefix(line, "assay init") {
				script += quick
			}
		}
		cmd := exec.Command("sh", "-exc", script)
		cmd.Dir = t.TempDir()
		if printed, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(printed), "Deploy ") {
			t.Errorf("%s: %v\n%s", page, err, printed)
		}
	}
}

var (
	mention = regexp.MustCompile("(?m)(?:^|`|bin/)assay ([a-z]+)([^`\n|#&]*)")
	longOpt = regexp.MustCompile(`(?:^|[ \[])--([a-z][a-z-]*)`)
	link    = regexp.MustCompile(`\]\(([^)#:]+)(?:#[^)]*)?\)`)
)

// The reference pages' commands need files of the reader's, so they are held against the commands' own flags.
func TestTheDocsNameOnlyWhatExists(t *testing.T) {
	root := newRoot()
	root.InitDefaultCompletionCmd()
	for path, page := range pages(t) {
		for _, match := range mention.FindAllStringSubmatch(page, -1) {
			cmd, _, err := root.Find(match[1:2])
			if err != nil {
				t.Errorf("%s: no command %q", path, match[1])
				continue
			}
			for _, option := range longOpt.FindAllStringSubmatch(match[2], -1) {
				if cmd.Flags().Lookup(option[1]) == nil && option[1] != "help" {
					t.Errorf("%s: %s has no --%s", path, match[1], option[1])
				}
			}
		}
		for _, match := range link.FindAllStringSubmatch(page, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), match[1])); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestTheReferenceExperimentLoads(t *testing.T) {
	path := filepath.Join(t.TempDir(), "e.cue")
	text := blocks(read(t, "../../docs/experiment.md"), "cue")[0] + blocks(read(t, "../../docs/quality.md"), "cue")[0]
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	if e, err := cue.Load(path); err != nil || len(e.Cells()) != 3 {
		t.Errorf("want 3 cells: %v", err)
	}
}
