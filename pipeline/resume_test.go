package pipeline

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"assay/artifacts"
	"assay/cue"
)

// interrupted runs e's sweep, and stops it in the second trial.
func (l lab) interrupted(server *fakeServer, e *cue.Experiment) *artifacts.Run {
	l.Helper()
	ctx, cancel := context.WithCancel(l.Context())
	defer cancel()
	server.onRequest = func(n int64, _ http.ResponseWriter, r *http.Request) bool {
		if n == 6 {
			cancel()
			<-r.Context().Done()
		}
		return n == 6
	}
	run, err := Run(ctx, l.store, e, only("sweep"))
	if !errors.Is(err, context.Canceled) {
		l.Fatalf("got %v, want an interrupt", err)
	}
	return l.opened(run, nil)
}

func TestAnInterruptKeepsWhatWasMeasured(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	serving := attachedTo("s", server.start(t))
	run := l.interrupted(server, l.experiment(serving))
	l.want(run, "select load, status from trials order by trial", "1 complete; 2 interrupted")
	l.want(run, "select (select status from runs), (select list(load) from points)", "interrupted [1]")

	for extra, field := range map[string]string{
		"seed: 2": "seed: was 1, and is now 2", "matrix: hardware: h: price: perHour: 9": "matrix.hardware.h.price.perHour: was 3.6",
	} {
		_, err := Run(t.Context(), l.store, l.experiment(serving+extra), Options{Resume: true})
		l.wantError(err, "inputs have changed", "e.cue:", field)
	}

	again := l.run(serving, Options{Resume: true})
	l.want(again, "select load, trials, requests from points", "1 1 4; 2 1 4")
	sent := server.requests.Load()
	if third := l.run(serving, Options{Resume: true}); third.Info.RunID != run.Info.RunID || server.requests.Load() != sent {
		t.Error("resuming a complete run measured something")
	}
}

func TestResumeRefusesChangedRows(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	l.write("q.csv", "question,answer\nfirst,7\n")
	extra := attachedTo("s", server.start(t)) + `stages: quality: q: dataset: "q.csv"`
	l.interrupted(server, l.experiment(extra))
	l.write("q.csv", "question,answer\nfirst,8\n")
	_, err := Run(t.Context(), l.store, l.experiment(extra), Options{Resume: true})
	l.wantError(err, "stages.quality.q.dataset: the file's content has changed")
}

// An earlier release sent rows with a session_id apart. Its run is made here from rows with none, and the other file's hash.
func TestARunThatSentSessionsApartIsResumedAsItBegan(t *testing.T) {
	const apart, together = "input_tokens,output_tokens\n20,4\n30,4\n", "input_tokens,output_tokens,session_id\n20,4,a\n30,4,a\n"
	l, server := newLab(t), &fakeServer{}
	l.write("t.csv", apart)
	extra := attachedTo("s", server.start(t)) + `
matrix: workload: t: {trace: "t.csv", load: 1, sweep: [1, 2]}
cells: [_]: C={skip: C.workload.name == "w"}`
	l.interrupted(server, l.experiment(extra))
	info := filepath.Join(l.dir, must(fs.Glob(os.DirFS(l.dir), "store/*/*/data/run.json"))[0])
	hash := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	text := strings.Replace(string(must(os.ReadFile(info))), hash(apart), hash(together), 1)
	if err := errors.Join(os.Remove(info), os.WriteFile(info, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	l.write("t.csv", together)
	l.want(l.run(extra, Options{Resume: true}), "select count(*), count(session) from requests where trial = 3", "4 0")
}

func TestACellStartsAgainOnAnotherMachine(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	serving := attachedTo("s", server.start(t))
	l.interrupted(server, l.experiment(serving))
	server.version.Add(1)
	run := l.run(serving, Options{Resume: true})
	l.want(run, "select load, count(*) from trials where status = 'complete' group by load order by load", "1 2; 2 1")
	l.want(run, "select load, trials, requests, (select count(*) from caveats where kind = 'restarted') from points", "1 1 4 1; 2 1 4 1")
}

func TestAServerThatDiesEndsOnlyItsCellAndCanBeRetried(t *testing.T) {
	l := newLab(t)
	t.Setenv("DIE", "1")
	extra := launched("frail") + launched("sound") + `matrix: serving: sound: env: DIE: ""`
	first := l.run(extra, only("sweep"))
	l.want(first, "select serving, status, error like '%exited with status 9%out of memory%the load is not the cause' from cells", "frail error true; sound ok <nil>")
	// The last is the fresh launch's, which shows that the load did not kill the server.
	l.want(first, "select status from trials where cell like '%frail%' order by trial", "complete; interrupted; complete")
	l.want(first, "select (select status from runs), (select cell from decision where chosen)", "partial m/bf16/sound/h/w")

	t.Setenv("DIE", "")
	retry := l.run(extra, Options{Resume: true})
	l.want(retry, "select status, parent_run_id from runs", "complete "+first.Info.RunID)
	l.want(retry, "select count(*) from trials where run_id = (select run_id from runs)", "0")
	all := must(l.store.All())
	defer all.Close()
	if rows := must(all.Query(t.Context(), "select count(*) from trials where status = 'complete'")).Rows; rows[0][0] != int64(4) {
		t.Errorf("the store has %v complete trials, want each of the 4 once", rows)
	}
}

func TestABudgetStopsTheRunUntilItIsRaised(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	// Each trial of 4 requests with 4 output tokens costs 16.
	extra := attachedTo("s", server.start(t)) + `
matrix: hardware: api: price: {perMillionInput: 0, perMillionOutput: 1e6}
matrix: workload: w: sweep: [1, 2, 3]
cells: [_]: C={skip: C.hardware.name == "h"}
`
	for _, o := range []Options{only("sweep"), {Resume: true}} {
		run, err := Run(t.Context(), l.store, l.experiment(extra+"budget: money: 20"), o)
		if !errors.Is(err, ErrBudget) {
			t.Fatal(err)
		}
		l.want(l.opened(run, nil), "select money from spend", "32")
	}
	l.want(l.run(extra+"budget: money: 100", Options{Resume: true}), "select money from spend", "48")
}

func TestATimeBudgetCutsATrialShort(t *testing.T) {
	l := newLab(t)
	server := &fakeServer{onRequest: func(_ int64, _ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	}}
	run, err := Run(t.Context(), l.store, l.experiment(attachedTo("s", server.start(t))+`budget: duration: "300ms"`), only("warm"))
	l.wantError(err, "raise budget.duration")
	l.want(l.opened(run, nil), "select count(*) from trials where status = 'complete'", "0")
}

func TestTwoRunsShareAStoreButNotARun(t *testing.T) {
	l := newLab(t)
	var arrived, finished sync.WaitGroup
	arrived.Add(2)
	release := make(chan struct{})
	server := &fakeServer{onRequest: func(n int64, _ http.ResponseWriter, _ *http.Request) bool {
		if n <= 2 {
			arrived.Done()
			<-release
		}
		return false
	}}
	serving := attachedTo("s", server.start(t))
	for range 2 {
		e := l.experiment(serving)
		finished.Go(func() {
			if _, err := Run(t.Context(), l.store, e, only("warm")); err != nil {
				t.Error(err)
			}
		})
	}
	arrived.Wait()
	_, err := Run(t.Context(), l.store, l.experiment(serving), Options{Resume: true})
	l.wantError(err, "still going on in another process")
	during := must(l.store.Runs())[0].Status()
	close(release)
	finished.Wait()
	if runs := must(l.store.Runs()); during != "running" || len(runs) != 2 || runs[0].Status() != "complete" || runs[1].Status() != "complete" {
		t.Errorf("was %s, and then %d runs", during, len(runs))
	}
}

func TestResumeNoticesWhatIsNotInTheExperimentsText(t *testing.T) {
	l := newLab(t)
	t.Setenv("KEY", "ollama")
	serving := func(backend, token string) string {
		return fmt.Sprintf(`matrix: serving: s: {command: ["sh", "serve.sh", %q, "{port}"], apiKeyEnv: "KEY", env: {BACKEND: %q, HF_TOKEN: %q}}`,
			must(os.Executable()), backend, token)
	}
	resume := func(extra string) error {
		_, err := Run(t.Context(), l.store, l.experiment(extra), Options{Resume: true})
		return err
	}
	l.write("serve.sh", `exec "$1" serve "$2"`)
	l.run(serving("FLASH_ATTN", "first-token"), only("warm"))
	if err := resume(serving("FLASH_ATTN", "rotated-token")); err != nil {
		t.Error(err)
	}
	l.wantError(resume(serving("FLASHINFER", "first-token")), "matrix.serving.s.env.BACKEND: was")
	l.write("serve.sh", `exec "$1" serve "$2" --faster`)
	l.wantError(resume(serving("FLASH_ATTN", "first-token")), "serve.sh has changed")
}

func TestAnOlderRunCanBeResumedByName(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	serving := attachedTo("s", server.start(t))
	older := l.interrupted(server, l.experiment(serving))
	_, err := Run(t.Context(), l.store, l.experiment(serving), Options{Resume: true, Only: []string{"warm"}})
	l.wantError(err, "would be sealed without")
	l.run(serving, only("provision"))
	l.want(l.run(serving, Options{ResumeRun: older.Info.RunID}), "select run_id, status from runs", older.Info.RunID+" complete")
}
