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
	"slices"
	"strings"
	"testing"

	"assay/artifacts"
	"assay/internal/batch"
	"assay/internal/batch/spool"
	"assay/internal/lib/s3test"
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

func TestAResumeClearsLeftoversOnlyOfCellsWithNoJob(t *testing.T) {
	ctx, logout := context.WithCancelCause(t.Context())
	f := &fakeCluster{lab: newLab(t)}
	servers := f.servers("a")
	f.play = func(*fakeJob) { logout(batch.ErrDetach) }
	run, _ := f.try(ctx, servers, only("warm"))
	_ = f.jobs[0].run(t.Context(), 0)

	// Without its trial, a file is one that a job of an earlier release is about to complete, or else one that a dead job left.
	files := must(f.jobs[0].ticket().HandedIn())
	requests := files[slices.IndexFunc(files, func(file record.HandedIn) bool { return strings.Contains(file.Name, "/requests/") })]
	orphan := filepath.Join(run.Dir(), strings.Replace(requests.Name, ".000001.", ".000009.", 1))
	_ = os.WriteFile(orphan, nil, 0o644)
	exists := func() bool { _, err := os.Stat(orphan); return err == nil }
	f.onList = func() error {
		if !exists() {
			t.Error("the coordinator removed a file while its cell had a job")
		}
		return nil
	}
	r := f.runner(f.experiment(onCluster+servers), only("warm"))
	if err := r.prepare(); err != nil {
		t.Fatal(err)
	}
	w := must(writing(f.store.Reopen(run, r.claim())))
	defer w.Close()
	if err := r.measure(t.Context(), w, quiet(t)); err != nil || exists() {
		t.Errorf("got %v, and the leftover is there: %v", err, exists())
	}
}

// A job that Slurm queues again while no coordinator runs finds its trials in the spool alone.
func TestARequeuedJobGoesOnFromWhatNobodyHasAdopted(t *testing.T) {
	ctx, logout := context.WithCancelCause(t.Context())
	first, requeue := context.WithCancel(t.Context())
	defer requeue()
	f := &fakeCluster{lab: newLab(t), play: func(*fakeJob) { logout(batch.ErrDetach) }}
	server := &fakeServer{onRequest: func(n int64, _ http.ResponseWriter, r *http.Request) bool {
		if n == 6 {
			requeue()
			<-r.Context().Done()
		}
		return false
	}}
	experiment := attachedTo("a", server.start(t)) + "stages: noise: {repeats: 3, prompts: 0}"
	_, _ = f.try(ctx, experiment, only("noise"))
	_, _ = f.jobs[0].run(first, 0), f.jobs[0].run(t.Context(), 1)
	f.want(f.run(experiment, Options{Resume: true}), "select repeat, status from trials order by trial", "1 complete; 2 interrupted; 2 complete; 3 complete")
	f.wantJobs(1)
}

func TestJobsOfASharedFileSystemCanUseABucket(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	f.store = must(artifacts.NewStore(s3test.Start(t).Use(t)))
	t.Cleanup(f.store.Close)
	w := f.warm(launched("a"))
	f.recorded(w, "select status from cells", "ok")
	if output := must(w.ReadFile("logs/job-1-1/output.log")); f.jobs[0].spec.Output != os.DevNull || !bytes.Contains(output, []byte("warm")) || !strings.Contains(f.log.String(), "ready in") {
		t.Errorf("the job printed %q to %s, and the run showed:\n%s", output, f.jobs[0].spec.Output, &f.log)
	}
}
