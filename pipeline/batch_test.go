package pipeline

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"assay/internal/batch"
	"assay/internal/lib/durable"
	"assay/internal/record"
	"assay/internal/row"
	"assay/pipeline/internal/planner"
)

var (
	errSilent  = errors.New("the controller does not answer")
	resumeWarm = Options{Only: []string{"warm"}, Resume: true}
)

func TestJobsKeepToTheLimitAndLocalCellsFollow(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	w := f.measure(f.experiment(onCluster+f.servers("a", "b", "c")+`matrix: hardware: here: {}
cells: [_]: C={skip: (C.hardware.name == "here") != (C.serving.name == "d")}
`+f.servers("d")), Options{Only: []string{"warm"}, Jobs: 2})
	f.wantJobs(3)
	f.recorded(w, "select serving, status from cells order by all", "a ok; b ok; c ok; d ok")
	f.recorded(w, "select arg_max(serving, happened_at) from events join cells using (cell)", "d")
	if f.mostAlive != 2 || !strings.Contains(f.log.String(), "c/h     warm ") {
		t.Errorf("at most %d jobs were out, want 2, and their progress shown:\n%s", f.mostAlive, &f.log)
	}
}

func TestCellsOfOneAttachedServerTakeTurns(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	f.warm(f.servers("a") + "matrix: workload: w2: {synthetic: {input: 8, output: 4}, load: 1}")
	if f.wantJobs(2); f.mostAlive != 1 {
		t.Errorf("%d jobs loaded one server at once", f.mostAlive)
	}
}

// The coordinator dies before each of its writes in turn, and once more with sbatch's answer unread. Each time another takes over.
func TestAKilledCoordinatorSubmitsNothingTwice(t *testing.T) {
	defer func(before func() error) { durable.BeforeStep = before }(durable.BeforeStep)
	for fatal, died := 0, true; died; fatal++ {
		f, steps, inJob := &fakeCluster{lab: newLab(t)}, 0, false
		ctx, kill := context.WithCancelCause(t.Context())
		r := f.runner(f.experiment(onCluster+f.servers("a")), Options{Only: []string{}})
		if err := r.prepare(); err != nil {
			t.Fatal(err)
		}
		w := must(r.create(f.store, nil, nil))
		f.play = func(job *fakeJob) { inJob = true; _ = job.run(t.Context(), 0); inJob = false }
		f.onSubmit = func(*fakeJob) error {
			if fatal == 0 && ctx.Err() == nil {
				kill(batch.ErrDetach)
				return errSilent
			}
			return nil
		}
		durable.BeforeStep = func() error {
			if !inJob {
				if steps++; steps >= fatal && fatal > 0 {
					return errors.New("killed")
				}
			}
			return nil
		}
		died = r.measure(ctx, w, quiet(t)) != nil
		durable.BeforeStep = func() error { return nil }
		w.Close()

		w = must(writing(f.store.Reopen(must(f.store.Open("latest")), r.claim())))
		if err := r.measure(t.Context(), w, quiet(t)); err != nil {
			t.Fatal(err)
		}
		f.wantJobs(1)
		logs, _ := filepath.Glob(filepath.Join(strings.NewReplacer("[", `\[`, "*", `\*`).Replace(w.Dir()), "data", "logs", "job-*", "output.log"))
		if events := recordOf(w, r.cells[0].Name).Events(); len(events) != 2 || len(logs) != 1 {
			t.Errorf("killed at step %d: the events are %v, and the logs %v", fatal, events, logs)
		}
		w.Close()
		kill(nil)
	}
}

func TestAJobThatShowsUpLateIsShutOut(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	f.onSubmit = func(job *fakeJob) error {
		if job.number == 1 {
			job.hidden = true
			return errSilent
		}
		f.jobs[0].hidden = false
		return nil
	}
	f.play = func(job *fakeJob) {
		if job.number == 2 {
			f.wantError(f.jobs[0].run(t.Context(), 0), "called off")
			_ = job.run(t.Context(), 0)
		}
	}
	f.onList = func() error {
		if len(f.jobs) == 2 && f.jobs[1].State == batch.Queued && f.lists < 4 {
			return errSilent
		}
		return nil
	}
	f.recorded(f.warm(f.servers("a")), "select count(*) from events where kind = 'provisioned'", "1")
	f.wantError(errors.New(f.log.String()), "Slurm does not answer", "Slurm answers again")
	f.wantJobs(2)
}

func TestAnOutageThatEndsWithTheLastJobIsSaidToEnd(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	f.onList = func() error { return map[bool]error{true: errSilent}[f.lists == 2] }
	f.warm(f.servers("a"))
	f.wantError(errors.New(f.log.String()), "Slurm does not answer", "Slurm answers again")
	f.wantJobs(1)
}

func TestAnOutageLeavesTheJobsForAResume(t *testing.T) {
	f := &fakeCluster{lab: newLab(t), onList: func() error { return errSilent }}
	servers := f.servers("a")
	_, err := f.try(t.Context(), servers, only("warm"))
	f.wantError(err, "cannot reach Slurm", errSilent.Error())

	f.onList = func() error { return map[bool]error{true: errSilent}[len(f.jobs) > 0] }
	r := f.runner(f.experiment(onCluster+servers), resumeWarm)
	r.patience.Outage = 0
	run, err := r.run(t.Context(), f.store)
	t.Cleanup(run.Close)
	if f.wantError(err, "no answer from Slurm"); run.Sealed() || len(f.alive()) != 1 {
		t.Fatalf("the run is sealed, or its job was not left: %s", &f.log)
	}
	// Without accounting, a job that ended long ago is simply gone.
	_ = f.jobs[0].run(t.Context(), 0)
	f.onList, f.jobs[0].hidden = nil, true
	f.want(f.run(servers, resumeWarm), "select status from cells", "ok")
	f.wantJobs(1)
}

func TestJobsThatAreCutShortGoOnWhileTheyMakeProgress(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	var cut context.CancelFunc
	inJob := 0
	// Each job has time for one trial of four requests, and part of the next.
	server := &fakeServer{onRequest: func(_ int64, _ http.ResponseWriter, r *http.Request) bool {
		if inJob++; inJob == 6 {
			cut()
			<-r.Context().Done()
		}
		return false
	}}
	f.play = func(job *fakeJob) {
		var ctx context.Context
		ctx, cut = context.WithCancel(t.Context())
		if inJob = 0; job.run(ctx, 0) != nil {
			job.end(batch.TimedOut, "timeout")
		}
		cut()
	}
	w := f.measure(f.experiment(onCluster+attachedTo("a", server.start(t))+"stages: noise: {repeats: 5, prompts: 0}"), only("noise"))
	f.wantJobs(5)
	f.recorded(w, "select status, count(*), count(distinct repeat) from trials group by all order by all", "complete 5 5; interrupted 4 4")
}

func TestJobsThatMakeNoProgressEndTheirCell(t *testing.T) {
	for name, c := range map[string]struct {
		state  batch.State
		output string
		jobs   int
		want   string
	}{
		"no store":   {batch.Lost, "", 3, "the nodes must see the store"},
		"no program": {batch.Lost, "exec: assay: not found\n", 3, "exec: assay: not found\nthe nodes must be able to run"},
		"no time":    {batch.TimedOut, "job 1\n", 3, "raise slurm.time"},
		"held":       {batch.Stuck, "", 3, "3 jobs in a row"},
		"unfit":      {batch.Unfit, "", 1, "job 1 cannot start as it is"},
		"hopeless":   {batch.Hopeless, "", 1, "job 1 hopeless"},
		"cancelled":  {batch.Cancelled, "", 1, "job 1 was cancelled"},
	} {
		t.Run(name, func(t *testing.T) {
			f := &fakeCluster{lab: newLab(t)}
			f.play = func(job *fakeJob) {
				if job.end(c.state, name); c.output != "" {
					_ = os.WriteFile(job.spec.Output, []byte(c.output), 0o644)
				}
			}
			f.wantEnding(f.warm(launched("a")), c.want)
			f.wantJobs(c.jobs)
		})
	}
}

func TestATimedOutCellReturnsToItsNodeUnlessThatIsAway(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	t.Setenv("SLURMD_NODENAME", "n7")
	f.play = func(job *fakeJob) {
		switch job.number {
		case 1:
			_ = job.run(t.Context(), 0)
			_ = os.Remove(filepath.Join(job.spec.Dir, "receipt.json"))
			job.end(batch.TimedOut, "timeout")
		case 2:
			job.end(batch.NodeAway, "pending")
		default:
			_ = job.run(t.Context(), 0)
		}
	}
	f.recorded(f.warm(launched("a")), "select status from cells", "ok")
	if f.wantJobs(3); f.jobs[1].spec.Node != "n7" || f.jobs[2].spec.Node != "" {
		t.Errorf("the jobs asked for %q and %q", f.jobs[1].spec.Node, f.jobs[2].spec.Node)
	}
}

func TestARefusalEndsItsCellAndAFullQueueOnlyDelays(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	f.onSubmit = func(job *fakeJob) error {
		if strings.HasSuffix(job.Name, "-1-1") && len(f.jobs) == 0 {
			return &batch.Refusal{Message: "sbatch: error: no such account"}
		} else if len(f.alive()) > 0 {
			return &batch.Refusal{Full: true}
		}
		return nil
	}
	servers := f.servers("a", "b", "c")
	run := f.run(servers+`matrix: hardware: h: slurm: account: "x"`, only("warm"))
	f.want(run, "select serving, error from cells where status != 'ok'", "a the job was refused: sbatch: error: no such account")
	f.wantJobs(2)

	// Two cells have been measured on this hardware, so only how its jobs queue may change.
	_, err := f.try(t.Context(), servers+`matrix: hardware: h: slurm: {account: "y", partition: "p"}`, resumeWarm)
	if f.wantError(err, "slurm.partition: was not set"); strings.Contains(fmt.Sprint(err), "account") {
		t.Error(err)
	}
	f.want(f.run(servers+`matrix: hardware: h: slurm: account: "y"`, resumeWarm), "select status, count(*) from cells group by all", "ok 3")
	f.wantJobs(3)
}

func TestOtherJobsThatFillTheQueueOnlyDelay(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	f.onSubmit = func(*fakeJob) error { return map[bool]error{true: &batch.Refusal{Full: true}}[f.lists < 3] }
	f.recorded(f.warm(f.servers("a", "b")), "select status, count(*) from cells group by all", "ok 2")
	f.wantJobs(2)
}

func TestAnAdoptedJobDoesNotStandForStagesThatItLacks(t *testing.T) {
	ctx, logOut := context.WithCancelCause(t.Context())
	f := &fakeCluster{lab: newLab(t), play: func(*fakeJob) { logOut(batch.ErrDetach) }}
	servers := f.servers("a")
	if _, err := f.try(ctx, servers, only("warm")); err == nil {
		t.Fatal("the run went on")
	}
	f.play = nil
	f.want(f.run(servers, Options{Only: []string{"warm", "sweep"}, Resume: true}), "select distinct stage from trials order by all", "sweep; warm")
	f.wantJobs(2)
}

func TestAnInterruptCancelsTheJobs(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	f := &fakeCluster{lab: newLab(t), play: func(*fakeJob) { interrupt() }}
	run, err := f.try(ctx, f.servers("a", "b", "c"), Options{Jobs: 2})
	if f.wantJobs(2); !errors.Is(err, context.Canceled) || run.Sealed() {
		t.Errorf("got %v", err)
	}
	f.wantError(f.jobs[0].run(t.Context(), 0), "called off")
}

func TestSealingWaitsForFilesThatShowLate(t *testing.T) {
	f := &fakeCluster{lab: newLab(t), lag: time.Hour}
	var late []string
	f.play = func(job *fakeJob) {
		_ = job.run(t.Context(), 0)
		files := must(job.ticket().HandedIn())
		requests := files[slices.IndexFunc(files, func(file record.HandedIn) bool { return strings.Contains(file.Name, "/requests/") })]
		late = []string{filepath.Join(job.spec.Dir, "receipt.json"), job.ticket().Files.Location(requests.Key)}
		for i, path := range late {
			_ = os.Rename(path, filepath.Join(f.dir, fmt.Sprint(i)))
		}
	}
	f.onList = func() error {
		if i := f.lists/4 - 1; f.lists%4 == 0 && i < len(late) {
			return os.Rename(filepath.Join(f.dir, fmt.Sprint(i)), late[i])
		}
		return nil
	}
	f.recorded(f.warm(f.servers("a")), "select (select count(*) from trials) * 4 = count(*) from requests", "true")
	if f.wantJobs(1); f.lists != 8 {
		t.Errorf("the cell was settled at look %d, and its last file showed at look 8", f.lists)
	}
}

// A trial is 4 requests of 4 output tokens at 1 each, so 40 pays for two trials and the start of a third.
func TestTheBudgetHoldsAcrossJobs(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	experiment := func(money int) string {
		return strings.Replace(base, "perHour: *3.6 | _", "{perMillionInput: 0, perMillionOutput: 1e6}", 1) + onCluster +
			fmt.Sprintf("budget: money: %d\nstages: noise: {repeats: 2, prompts: 0}\n", money)
	}
	servers := f.servers("a", "b", "c")
	run, err := f.runner(f.load(experiment(40)+servers), Options{Only: []string{"noise"}, Jobs: 2}).run(t.Context(), f.store)
	if !errors.Is(err, ErrBudget) || run.Sealed() {
		t.Fatalf("got %v\n%s", err, &f.log)
	}
	f.want(run, "select count(*) from trials", "3")
	f.wantJobs(2)
	run.Close()
	run = f.opened(f.runner(f.load(experiment(1000)+servers), Options{Resume: true}).run(t.Context(), f.store))
	f.want(run, "select count(*) from trials", "6")
}

func TestAJobSeesTheTimeThatOthersUseMeanwhile(t *testing.T) {
	f := &fakeCluster{lab: newLab(t)}
	server := &fakeServer{onRequest: func(n int64, _ http.ResponseWriter, _ *http.Request) bool {
		if n == 1 {
			other := must(writing(f.store.Reopen(must(f.store.Open("latest")), &record.Claim{Lease: must(f.jobs[1].ticket().Take(0))})))
			_ = recordOf(other, "m/bf16/b/h/w").AddEvent(row.Event{Kind: row.Released, HeldNS: int64(2 * time.Hour)})
			other.Close()
		}
		return false
	}}
	f.play = func(job *fakeJob) {
		if job.number == 1 {
			_ = job.run(t.Context(), 0)
		}
	}
	run, err := f.try(t.Context(), attachedTo("a", server.start(t))+f.servers("b")+`budget: duration: "1h"`, only("noise"))
	f.wantError(err, "the budget is spent: the run has used its 1h")
	f.want(run, "select count(*) from trials", "1")
	f.wantJobs(2)
}

// byStage is another planner: it takes every cell through one stage, from last to first, before any begins the next.
type byStage struct{}

func (byStage) Next(s planner.State) (steps []planner.Step) {
	for _, stage := range s.Stages {
		for _, c := range slices.Backward(s.Cells) {
			if c.Status == planner.Open && !slices.Contains(c.StagesDone, stage) {
				steps = append(steps, planner.Step{Cell: c.Name, Stages: []string{stage}})
			}
		}
		if steps != nil {
			break
		}
	}
	return steps
}

func TestAnotherPlannerOrdersLocalAndBatchCellsAlike(t *testing.T) {
	for _, where := range []string{"", onCluster} {
		f := &fakeCluster{lab: newLab(t)}
		r := f.runner(f.experiment(where+f.servers("a", "b")+"matrix: workload: w: sweep: [1]"), only("warm", "sweep"))
		r.planner = byStage{}
		run := f.opened(r.run(t.Context(), f.store))
		f.want(run, "select string_agg(serving || ':' || stage, ' ' order by started_at) from trials join cells using (cell)", "b:warm a:warm b:sweep a:sweep")
		f.wantJobs(4 * strings.Count(where, "slurm"))
	}
}
