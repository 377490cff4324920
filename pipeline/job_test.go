package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/batch"
	"assay/internal/batch/spool"
	"assay/internal/record"
)

func TestSecretsReachAJobOnlyThroughItsEnvironment(t *testing.T) {
	const key = "p@ss word/1+2"
	f := &fakeCluster{lab: newLab(t)}
	noSecret := func() {
		_ = filepath.WalkDir(filepath.Join(f.dir, "store"), func(path string, _ fs.DirEntry, _ error) error {
			if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(key)) {
				t.Errorf("%s holds the secret", path)
			}
			return nil
		})
	}
	f.play = func(job *fakeJob) {
		env := job.spec.Env
		job.spec.Env = []string{""}
		f.wantError(job.run(t.Context(), 0), "secrets did not reach the job")
		job.spec.Env = env
		_ = job.run(t.Context(), 0)
		noSecret()
	}
	run := f.warm(launched("a") + fmt.Sprintf("matrix: serving: a: env: TEST_KEY: %q", key))
	noSecret()
	logs := filepath.Join("logs", "job-1-1")
	// The server prints the variable, so the mark shows that it was given the value.
	text := must(run.ReadFile(filepath.Join(logs, must(os.ReadDir(filepath.Join(run.Dir(), "data", logs)))[1].Name())))
	if !strings.Contains(string(text), "[redacted:TEST_KEY]") || strings.Contains(f.log.String()+fmt.Sprint(f.jobs[0].spec), key) {
		t.Errorf("the server's log is %s", text)
	}
}

func TestAJobMeasuresWhatWasDeclaredOrNothing(t *testing.T) {
	self := must(os.Executable())
	for name, c := range map[string]struct{ edit, want string }{
		"the trace":      {"trace.csv", ""},
		"a script":       {"serve.sh", "serve.sh has changed since the run began"},
		"the checkpoint": {"weights.bin", "weights.bin has changed since the run began"},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fakeCluster{lab: newLab(t)}
			f.write("trace.csv", "input_tokens,output_tokens\n10,3\n")
			f.write("serve.sh", `exec "$@"`)
			f.write("weights.bin", "weights")
			f.onSubmit = func(*fakeJob) error { f.write(c.edit, "input_tokens,output_tokens\n10,9\n"); return nil }
			e := f.load(strings.Replace(base, "synthetic: {input: *20 | _, output: 4}", `trace: "trace.csv"`, 1) + onCluster +
				fmt.Sprintf(`matrix: serving: a: command: ["sh", "serve.sh", %q, "serve", "{port}", "{path}"]`, self) + "\ncells: [_]: checkpoint: path: \"weights.bin\"")
			run := f.measure(e, only("warm"))
			if f.wantJobs(1); c.want != "" {
				f.wantEnding(run, "on node n1", c.want)
				return
			}
			f.recorded(run, "select distinct output_tokens from requests", "3")
			// printf weights | sha256sum
			f.recorded(run, "select left(observed, 8) from facts where fact = 'checkpoint_sha256'", "9a129038")
		})
	}
}

func TestWhatANodeLacksIsFoundOnTheNode(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	run := f.warm(`matrix: serving: a: command: ["no-such-server", "{port}", "{path}"]` + "\ncells: [_]: checkpoint: path: \"/no/such/weights\"")
	f.wantEnding(run, "on node n1", "cannot find the program no-such-server", "/no/such/weights does not exist")
	f.wantJobs(1)
}

// The first start is in the middle of a trial when it is given up for dead, and goes on only once the run is sealed.
func TestAJobGivenUpForDeadCannotWrite(t *testing.T) {
	for _, requeued := range []bool{true, false} {
		f := &fakeCluster{lab: newLab(t)}
		stalled, release, ended := make(chan struct{}), make(chan struct{}), make(chan error)
		server := &fakeServer{onRequest: func(n int64, _ http.ResponseWriter, _ *http.Request) bool {
			if n == 6 {
				close(stalled)
				<-release
			}
			return false
		}}
		f.play = func(job *fakeJob) {
			if job.number == 1 {
				zombie := *job
				go func() { ended <- zombie.run(context.Background(), 0) }()
				<-stalled
			}
			if job.end(batch.Lost, "node_fail"); requeued || job.number > 1 {
				_ = job.run(t.Context(), 1)
			}
		}
		run := f.run(attachedTo("a", server.start(t))+"stages: noise: {repeats: 3, prompts: 0}", only("noise"))
		close(release)
		if err := <-ended; !errors.Is(err, spool.ErrClosed) {
			t.Errorf("the first start ended with %v", err)
		}
		if err := run.Verify(); err != nil {
			t.Error(err)
		}
		f.want(run, "select repeat, status from trials order by trial", "1 complete; 2 complete; 3 complete")
	}
}

func TestAResumeClearsOnlyItsOwnLeftovers(t *testing.T) {
	ctx, logout := context.WithCancelCause(t.Context())
	f := &fakeCluster{lab: newLab(t)}
	servers := f.servers("a")
	f.play = func(job *fakeJob) { _ = job.run(t.Context(), 0); logout(batch.ErrDetach) }
	run, _ := f.try(ctx, servers, only("warm"))

	// Without its trial, a file is one that a job is about to complete, or else one that a dead job left.
	raw := filepath.Join(run.Dir(), "data", "raw")
	name := must(os.ReadDir(filepath.Join(raw, "trials")))[1].Name()
	_ = os.Remove(filepath.Join(raw, "trials", name))
	orphan, partial := filepath.Join(raw, "requests", name), filepath.Join(raw, "requests", ".1.partial")
	_ = os.WriteFile(partial, nil, 0o644)
	exists := func(path string) bool { _, err := os.Stat(path); return err == nil }

	r := f.runner(f.experiment(onCluster+servers), only("warm"))
	_ = r.pick(r.options)
	must(writing(f.store.Reopen(run, r.claim()))).Close()
	if !exists(orphan) || !exists(partial) {
		t.Error("the coordinator removed a job's files")
	}
	ticket := spool.Spool(t.TempDir()).Ticket(1, 9)
	_ = ticket.Open(nil)
	must(writing(f.store.Reopen(run, &record.Claim{Cells: names(r.cells), Lease: must(ticket.Take(0))}))).Close()
	if exists(orphan) || !exists(partial) {
		t.Error("a job must remove its cell's leftovers, and no file that may be another's")
	}
}
