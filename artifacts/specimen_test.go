package artifacts

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"assay/artifacts/internal/storage"
	"assay/internal/record"
	"assay/internal/row"
)

const (
	specimenCommit = "0123456789abcdef0123456789abcdef01234567"
	specimenSource = "name: \"specimen\"\n"
	specimenItems  = 20
)

// The two cells differ in speed: every request of the first takes about 200 ms, and of the second about 100 ms.
var specimenCells = []string{"m/bf16/slow/gpu/chat", "m/bf16/fast/gpu/chat"}

func succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func specimenDeclaration() *row.Declaration {
	d := &row.Declaration{
		Experiment: row.Experiment{Experiment: "specimen", Seed: 7, Margin: 0.02, Repeats: 2, Search: true, Utilization: 1, Edges: []int64{64}},
		Evals:      []row.Eval{{Workload: "chat", Eval: "sums", Content: "sums", MaxOutput: 16, Scorer: "exact", Floor: new(0.5)}},
		Mixes:      []row.Mix{{Mix: "short", Bucket: 1, Weight: 1}},
		Workloads:  []row.Workload{{Workload: "chat", Content: "chat", Rows: 1}},
		WorkloadRows: func(use func(*row.WorkloadRow) error) error {
			return use(&row.WorkloadRow{Workload: "chat", InputTokens: 32, OutputTokens: 11, Weight: 1})
		},
	}
	for i := range int64(specimenItems) {
		d.Items = append(d.Items, row.Item{Eval: "sums", Item: i, Prompt: fmt.Sprintf("%d + %d =", i, i), Expected: []string{strconv.FormatInt(2*i, 10)}})
	}
	for i, serving := range []string{"slow", "fast"} {
		d.Cells = append(d.Cells, row.Cell{
			Cell: specimenCells[i], Position: int64(i), Model: "m", Precision: "bf16", Serving: serving, Hardware: "gpu", Workload: "chat",
			Baseline: i == 0, Repo: "example/m", Revision: "v1", Engine: "sim", Simulated: true, ForcedLength: true, Scenario: "concurrent",
			EverydayLoad: 2, SLO: "p95 e2e ≤ 300 ms", Percentile: 95, MaxFailureRate: 0.01, E2ELimitNS: 300e6, Cards: 1,
			Currency: "USD", PriceBasis: "list", PerHour: new(3.6),
		})
	}
	return d
}

// specimenTrial records twenty requests in a closed loop. Where there are outputs, one in five is wrong.
func specimenTrial(t testing.TB, l record.CellRecord, trial row.Trial, e2e int64, edits ...func(*row.Request)) {
	w, err := l.Begin(trial.Stage, trial.Load)
	succeed(t, err)
	n := int64(specimenItems)
	if trial.Stage == "cold" {
		n = 1
	}
	var outputs []row.Output
	var scores []row.Score
	for i := range n {
		start := i / int64(trial.Load) * e2e
		trial.WindowEndNS, trial.LengthNS, trial.HeldNS = start+e2e, start+e2e, start+e2e
		request := &row.Request{
			Phase: "measured", Request: i, Outcome: "ok", ScheduledNS: start, SentNS: &start, FirstTokenNS: new(start + e2e/2),
			LastTokenNS: new(start + e2e), EndNS: new(start + e2e), InputTokens: new(int64(32)), OutputTokens: new(int64(11)),
			RequestedTokens: 11, ChunkGapsUS: []int32{int32(e2e / 2000)}, TokenSource: "usage", FinishReason: "length", HTTPStatus: 200,
		}
		for _, edit := range edits {
			edit(request)
		}
		succeed(t, w.Add(request))
		if trial.Stage == "quality" || trial.Stage == "disagreement" {
			text, score := strconv.FormatInt(2*i, 10), 1.0
			if i%5 == 4 {
				text, score = "no idea", 0
			}
			outputs = append(outputs, row.Output{Request: i, Eval: "sums", Item: i, Outcome: "ok", Output: text})
			scores = append(scores, row.Score{Request: i, Scorer: "exact", Score: score})
		}
	}
	trial.Status, trial.Scenario, trial.SLO, trial.Machine = row.Complete, "concurrent", "p95 e2e ≤ 300 ms", "machine"
	trial.StartedAt = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	var samples []row.Sample
	if trial.Stage == "confirm" {
		samples = []row.Sample{{AtNS: 1, Metric: "running", Value: trial.Load}}
	}
	trial, err = w.Finish(trial, outputs, samples)
	succeed(t, err)
	if scores != nil {
		succeed(t, l.Score(trial.Trial, scores))
	}
}

// recordSpecimen seals a run of canned rows from every stage.
func recordSpecimen(t testing.TB, store *Store) *Run {
	source := Source{Path: "e.cue", Role: "experiment", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(specimenSource))), RepoPath: "e.cue", Stored: "source/files/e.cue"}
	info := Info{Experiment: "specimen", Commit: specimenCommit, Seed: 7, Stages: []string{"cold", "warm", "noise", "sweep", "quality"}, Sources: []Source{source}}
	w, err := store.create(info, specimenDeclaration(), map[string][]byte{source.Stored: []byte(specimenSource)}, nil)
	succeed(t, err)
	defer w.Close()
	records, err := w.Cells(specimenCells)
	succeed(t, err)
	for i, cell := range specimenCells {
		l := records[cell]
		succeed(t, l.AddEvent(row.Event{Kind: row.Provisioned, At: w.Info.StartedAt, Machine: "machine", ReadyNS: 1e9},
			row.Fact{Fact: "precision", Declared: "bf16", Observed: "bf16", Status: row.Verified}, row.Fact{Fact: "revision", Declared: "v1", Status: row.Declared}))
		for _, trial := range []row.Trial{
			{Stage: "cold", Load: 1, Variant: "start", ReadyNS: 1e9}, {Stage: "cold", Load: 1, Variant: "idle"}, {Stage: "warm", Load: 2}, {Stage: "speed", Load: 1},
			{Stage: "noise", Load: 2, Repeat: 1}, {Stage: "noise", Load: 2, Repeat: 2},
			{Stage: "disagreement", Load: 2, Variant: "first"}, {Stage: "disagreement", Load: 2, Variant: "same_load"}, {Stage: "disagreement", Load: 8, Variant: "other_load"},
			{Stage: "sweep", Load: 2}, {Stage: "sweep", Load: 4}, {Stage: "confirm", Load: 4, Repeat: 1}, {Stage: "confirm", Load: 4, Repeat: 2}, {Stage: "quality", Load: 4},
		} {
			specimenTrial(t, l, trial, 200e6/int64(i+1)+trial.Repeat*1e5)
		}
		succeed(t, l.AddEvent(row.Event{Kind: row.Finished, At: w.Info.StartedAt}))
	}
	succeed(t, w.Seal(context.Background()))
	run, err := store.Open(w.Info.RunID)
	succeed(t, err)
	return run
}

func exported(t testing.TB, run *Run, signer ssh.Signer) (archive []byte, digest string) {
	t.Helper()
	var out bytes.Buffer
	digest, err := run.Export(context.Background(), &out, signer)
	succeed(t, err)
	return out.Bytes(), digest
}

func savedArchive(t testing.TB, archive []byte) string {
	path := filepath.Join(t.TempDir(), "run.tar.gz")
	succeed(t, os.WriteFile(path, archive, 0o644))
	return path
}

func emptyStore(t testing.TB) *Store {
	return &Store{files: storage.Folder(filepath.Join(t.TempDir(), "runs"))}
}

var specimenOnce struct {
	sync.Once
	archive []byte
}

// trustOwnSQL counts the current SQL as released, so that only one test depends on the list.
var trustOwnSQL = sync.OnceFunc(func() { releasedSQL += fmt.Sprintf("%s method %d\n", today.script.Hash(), methodVersion) })

// specimenArchive is made once.
func specimenArchive(t testing.TB) []byte {
	specimenOnce.Do(func() {
		trustOwnSQL()
		run := recordSpecimen(t, emptyStore(t))
		defer run.Close()
		specimenOnce.archive, _ = exported(t, run, nil)
	})
	return specimenOnce.archive
}

// opened unpacks an archive into a folder that the test may damage.
func opened(t testing.TB, archive []byte) *Run {
	t.Helper()
	run, err := emptyStore(t).Open(savedArchive(t, archive))
	succeed(t, err)
	t.Cleanup(run.Close)
	return run
}
