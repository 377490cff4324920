package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"assay/cue"
	"assay/stages"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// manualPages are the manual's texts, by their paths from the top of the repository.
func manualPages(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../CONTRIBUTING.md", "../../experiments/README.md", "../selfbench/README.md") {
		pages[strings.TrimPrefix(strings.Replace(path, "../selfbench", "cmd/selfbench", 1), "../../")] = read(t, path)
	}
	return pages
}

// codeBlock is a fenced block. If its sentence ends "Save this as `FILE`:" or "Add this to `FILE`:", it names that file.
type codeBlock struct{ file, language, text string }

var fenced = regexp.MustCompile("(?ms)(?:(?:Save this as|Add this to) `([^`]+)`:\n\n)?^```(\\w*)\n(.*?)^```")

func codeBlocks(page string) []codeBlock {
	var blocks []codeBlock
	for _, match := range fenced.FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, codeBlock{match[1], match[2], match[3]})
	}
	return blocks
}

// shortenStarter makes a starter's trials short and its SLO loose, and leaves the rest as init wrote it.
const shortenStarter = `
sed -i.old -e 's/^trial: .*/trial: {requests: 8, warmup: "0s"}/' -e 's/^slo: .*/slo: {e2e: "1h", percentile: 50}/' \
	-e 's/sweep: \[.*\]/sweep: [2]/' -e 's/idle: "[^"]*"/idle: "10ms"/' -e 's/prompts: [0-9]*/prompts: 2/' \
	-e 's/repeats: [0-9]*/repeats: 2/' -e '/within: /d' -e 's/maxLoad: [0-9]*/maxLoad: 2/' experiment.cue
`

// pageScript is what a reader would type to follow a page. It leaves out the blocks that open with "# Needs".
func pageScript(page, serverURL string) string {
	var script strings.Builder
	for _, block := range codeBlocks(page) {
		if block.file != "" {
			fmt.Fprintf(&script, "cat >>%s <<'END'\n%sEND\n", block.file, block.text)
		}
		if block.language != "sh" || strings.HasPrefix(block.text, "# Needs ") {
			continue
		}
		for line := range strings.Lines(block.text) {
			line = strings.ReplaceAll(strings.TrimPrefix(line, "bin/"), "http://127.0.0.1:8000", serverURL)
			switch {
			case strings.HasPrefix(line, "make"), strings.HasPrefix(line, "assay sim"):
				// CI runs the make targets themselves, and the server is up already.
			case strings.HasPrefix(line, "assay try "):
				script.WriteString(strings.Replace(line, "try ", "try --for 30s --max-load 4 ", 1))
			case strings.HasPrefix(line, "assay init"):
				script.WriteString(line + shortenStarter)
			case strings.Contains(line, " --gate"):
				// Trials this short can fail a gate by chance.
				fmt.Fprintf(&script, "{ %s} || [ $? = %d ]\n", line, exitGate)
			default:
				script.WriteString(line)
			}
		}
	}
	return script.String()
}

// Each page is followed from top to bottom in an empty folder, as a newcomer would.
func TestTheWalkthroughsRun(t *testing.T) {
	sim := exec.Command("assay", "sim", "--speed", "20", "--startup", "0s")
	out, _ := sim.StdoutPipe()
	if err := sim.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = sim.Process.Kill(), sim.Wait() }()
	url, _ := bufio.NewReader(out).ReadString('\n')

	for page, want := range map[string]string{
		"README.md":           "Deploy ",
		"docs/try.md":         "endpoint: 1 cell",
		"docs/guide.md":       `(?s)hours of this demand.*endpoint/current/chat +0`,
		"docs/experiment.md":  "fleet: 3 cells",
		"docs/workloads.md":   `(?s)warm +4 streams.*No decision: cost is taken`,
		"docs/engines.md":     `precision +bf16 +bf16 +verified`,
		"docs/deployments.md": `replica-3 +example/`,
		"docs/quality.md":     `batch64 +sums +[01]`,
		"docs/telemetry.md":   `warm +8 +2,?000`,
		"docs/reuse.md":       `batch64 +measured: it is new`,
		"docs/running.md":     `Simulated: batch8 holds `,
		"docs/whatif.md":      "What if: gpu at 1.8 ",
		"docs/slurm.md":       "--partition=h100",
		"docs/kubernetes.md":  "kind: Job",
		"docs/compare.md":     "batch64 against batch8",
		"docs/history.md":     `(?s)its e2e p50 is.*report: batch8.html`,
		"docs/report.md":      "report: cost.html",
		"docs/fleet.md":       "For the 4 hours of this demand",
		"docs/query.md":       `batch8/gpu/chat +warm +8 `,
		"docs/audit.md":       "published noise",
		"docs/import.md":      `1\.00\s+USD\s+per\s+1,000\s+requests`, // 3.60 an hour, at one request a second
		"docs/performance.md": "first: 2 cells",
	} {
		t.Run(filepath.Base(page), func(t *testing.T) {
			cmd := exec.Command("sh", "-exc", pageScript(read(t, "../../"+page), strings.TrimSpace(url)))
			cmd.Dir = t.TempDir()
			if printed, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(want).Match(printed) {
				t.Errorf("want success and %q, got %v:\n%s", want, err, printed)
			}
		})
	}
}

// fragmentBase is the least experiment, for an example that shows only a few fields.
const fragmentBase = `
name: "base"
slo: e2e: "1s"
matrix: {
	model: base: {repo: "example/base", revision: "v1"}
	precision: bf16: {}
	serving: base: engine: "sim"
	hardware: gpu: price: perHour: 1
	workload: base: synthetic: {input: 8, output: 8}
}
`

func TestTheCUEExamplesLoad(t *testing.T) {
	for path, page := range manualPages(t) {
		for _, block := range codeBlocks(page) {
			// A block with a file is loaded when its page is followed.
			if block.language != "cue" || block.file != "" {
				continue
			}
			file := filepath.Join(t.TempDir(), "example.cue")
			if err := os.WriteFile(file, []byte(block.text+fragmentBase), 0o644); err != nil {
				t.Fatal(err)
			}
			if _, err := cue.Load(file); err != nil {
				t.Errorf("%s: %v\n%s", path, err, block.text)
			}
		}
	}
}

// This also covers the commands that need a cluster or a reader's files, and those in running text.
func TestTheDocsNameOnlyWhatExists(t *testing.T) {
	mention := regexp.MustCompile("(?m)(?:^|`|bin/)assay ([a-z]+)([^`\n|#&]*)")
	longFlag := regexp.MustCompile(`(?:^|[ \[])--([a-z][a-z0-9-]*)`)
	root := newRoot()
	for path, page := range manualPages(t) {
		for _, match := range mention.FindAllStringSubmatch(page, -1) {
			cmd, _, err := root.Find(match[1:2])
			if err != nil {
				t.Errorf("%s: no command %q", path, match[1])
				continue
			}
			for _, option := range longFlag.FindAllStringSubmatch(match[2], -1) {
				if cmd.Flags().Lookup(option[1]) == nil && option[1] != "help" {
					t.Errorf("%s: %s has no --%s", path, match[1], option[1])
				}
			}
		}
	}
}

func TestTheLinksResolve(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	pages := manualPages(t)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat("../../" + target); err != nil {
				t.Errorf("%s: %v", path, err)
			} else if match[2] != "" && !slices.Contains(anchors(pages[target]), match[2]) {
				t.Errorf("%s: %s has no heading #%s", path, target, match[2])
			}
		}
		if strings.HasPrefix(path, "docs/") && !strings.Contains(pages["README.md"], "]("+path+")") {
			t.Errorf("the README does not link to %s", path)
		}
	}
}

// anchors are the names that GitHub gives a page's headings.
func anchors(page string) []string {
	var names []string
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, match := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(fenced.ReplaceAllString(page, ""), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

// The words come from the stages, from the lists in the tables' dictionary, and from what the SQL tests a column for.
func TestTheGlossaryHasEveryStageOutcomeVerdictAndStatus(t *testing.T) {
	headings := map[string]string{"stage": "Stages", "outcome": "Outcomes", "verdict": "Verdicts", "status": "Statuses"}
	used := map[string][]string{}
	for _, stage := range stages.Measuring() {
		used["stage"] = append(used["stage"], stage.Name())
	}
	listed := regexp.MustCompile("(?m)^\\| `(stage|outcome|verdict|status)` \\|.*\\| (\\w+(?:, \\w+)* or \\w+)(?:;.*)? \\|$")
	tables := regexp.MustCompile(` \([^)]*\)`).ReplaceAllString(read(t, "../../docs/tables.md"), "")
	for _, match := range listed.FindAllStringSubmatch(tables, -1) {
		used[match[1]] = append(used[match[1]], regexp.MustCompile(`, | or `).Split(match[2], -1)...)
	}
	tested := regexp.MustCompile(`\b(stage|outcome|verdict|status) (?:!?= |(?:not )?in \()('\w+'(?:, '\w+')*)`)
	files, _ := filepath.Glob("../../artifacts/sql/*.sql")
	for _, file := range files {
		for _, match := range tested.FindAllStringSubmatch(read(t, file), -1) {
			values := regexp.MustCompile(`\w+`).FindAllString(match[2], -1)
			// After "= 'x'", a further literal is another argument of the enclosing call.
			if !strings.Contains(match[0], " in (") {
				values = values[:1]
			}
			used[match[1]] = append(used[match[1]], values...)
		}
	}

	glossary := read(t, "../../docs/glossary.md")
	for column, heading := range headings {
		_, section, _ := strings.Cut(glossary, "\n## "+heading)
		section, _, _ = strings.Cut(section, "\n## ")
		slices.Sort(used[column])
		values := slices.Compact(used[column])
		if len(values) < 5 {
			t.Errorf("found only %q for %s, so this test no longer reads its sources", values, column)
		}
		for _, value := range values {
			if !regexp.MustCompile("(?m)^\\| [^|]*`" + value + "`").MatchString(section) {
				t.Errorf("the glossary's %s lack %q", heading, value)
			}
		}
	}
}
