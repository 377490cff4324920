package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

const fleet = `name: "fleet"
slo: {e2e: "1h", percentile: 50}
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: {bf16: {}, fp8: {}}
	serving: s: {engine: "sim", flags: {"--startup": "0s", "--cold-penalty": "0s", "--speed": 20}}
	hardware: {small: price: perHour: 1, large: {instance: "large", price: perHour: 1000}}
	workload: w: {synthetic: {input: 16, output: 8}, load: 2, sweep: [4]}
}
baseline: {precision: "bf16", hardware: "small"}
trial: {requests: 8, warmup: "0s"}
stages: {
	cold: {starts: 1, idle: "10ms"}
	noise: {repeats: 2, prompts: 2}
	sweep: search: false
	quality: sums: {dataset: "sums.csv", scorer: "number"}
}
`

func TestSlurmGivesTheTablesOfALocalRun(t *testing.T) {
	c := startCluster(t)
	local, remote := c.login(fleet), c.login(fleet+`matrix: hardware: [Name=_]: slurm: {constraint: Name, time: 10, comment: "it's $(touch pwned) %j; #SBATCH --wrap=x"}`)
	remote.store = "it's \"a\" $(touch pwned) `touch pwned` %j 100%\n#SBATCH --array=1-2"
	for _, l := range []*login{local, remote} {
		l.write(filepath.Join(l.home, "sums.csv"), "prompt,expected\nWhat is 2 + 3?,5\nWhat is 4 + 4?,8\n")
	}
	local.start().exits(0)
	clean := c.env
	// Each of these would change the jobs, or hide them, if Slurm's commands were given it.
	c.env = append(slices.Clone(clean), "SBATCH_ARRAY_INX=1-3", "SBATCH_EXPORT=NONE", "SBATCH_WAIT=1", "SQUEUE_PARTITION=none")
	remote.start("--jobs", "3").exits(0, "4 cells of fleet as Slurm jobs, at most 3 at a time", "SBATCH_ARRAY_INX is not passed on", "completed on n1", "completed on n2", "ready in")
	c.env = clean
	remote.audit()

	// What is compared does not depend on timings.
	for _, sql := range []string{
		"select table_name, column_name, data_type from information_schema.columns order by all",
		"select cell, status, division, baseline, slo, context_length, position from cells order by all",
		"select cell, stage, load, repeat, status from trials order by all",
		"select cell, stage, phase, outcome, count(*), sum(input_tokens), sum(output_tokens) from requests group by all order by all",
		"select cell, stage, load, requests, valid_requests from points order by all",
		"select cell, eval, items, score from quality order by all",
		"select cell, stage, load, metric, repeats from noise order by all",
		"select cell, baseline, load, metric from comparisons order by all",
		"select cell, workload from decision order by all",
	} {
		remote.want(sql, local.query(sql))
	}
	remote.want("select hardware, observed, count(*) from facts join cells using (cell) where fact = 'slurm_node' group by all order by all", "large,n2,2; small,n1,2")
	remote.want("select observed from facts where fact = 'slurm_job' order by all", strings.Join(c.queue("%i"), "; "))
	remote.want("select distinct observed from facts where fact in ('slurm_oversubscribe', 'slurm_other_jobs', 'caveat_shared_node') order by all", "0; NO")
	if shown := c.slurm("scontrol", "show", "job", "1"); !strings.Contains(shown, "OverSubscribe=NO") || !strings.Contains(shown, "Comment=it's $(touch pwned) %j;") {
		t.Errorf("the job is not exclusive, or lost its comment:\n%s", shown)
	}
	logs := 0
	for path := range remote.files() {
		if logs += strings.Count(path, "/data/logs/job-"); filepath.Base(path) == "pwned" || strings.Contains(path, "/.jobs/") {
			t.Errorf("the store has %s", path)
		}
	}
	if _, err := os.Stat(filepath.Join(remote.home, "pwned")); err == nil || logs != 8 {
		t.Errorf("a shell read our text, or the four jobs and their servers left %d logs", logs)
	}
}

func TestSlurmPartitionThatForcesSharingGetsACaveat(t *testing.T) {
	l, server := startCluster(t).heldExperiment(`{partition: "crowded"}`)
	server.open()
	l.start("--only", "warm").exits(0, "OverSubscribe=FORCE:2")
	l.want("select count(*) from caveats where kind = 'shared_node'", "1")
}

const countedTrials = "select repeat, count(*) from trials t join cells using (cell, machine) where t.status = 'complete' group by all order by all"

func TestSlurmRequeueResumesFromTheLastCompleteTrial(t *testing.T) {
	c := startCluster(t)
	l, server := c.heldExperiment(`{constraint: "small"}`)
	l.store = `back\slash %j`
	run := l.start("--only", "noise")
	run.midTrial(server, 1)
	for path, text := range l.files() {
		if strings.Contains(text, "hunter2") {
			t.Errorf("%s holds the secret", path)
		}
	}
	// What is queued measures what was declared.
	l.write(filepath.Join(l.home, "e.cue"), "broken")
	c.slurm("scontrol", "requeue", "1")
	c.hurry("1")
	server.open()
	run.exits(0)
	l.want("select repeat, status from trials order by trial", "1,complete; 2,interrupted; 2,complete; 3,complete")
	l.want("select count(distinct machine), count(*) from events where kind = 'provisioned'", "1,2")
	l.audit()
	if jobs := c.queue("%T"); len(jobs) != 1 {
		t.Errorf("the jobs are %v", jobs)
	}
}

func TestSlurmNodeDeathStartsTheCellAgainOnAnother(t *testing.T) {
	for name, options := range map[string]string{"requeued by Slurm": "{}", "submitted again": "{requeue: false}", "still writing": "{}"} {
		t.Run(name, func(t *testing.T) {
			c := startCluster(t)
			l, server := c.heldExperiment(options)
			run := l.start("--only", "noise")
			run.midTrial(server, 1)
			dead := c.queue("%N")[0]
			processes := c.jobProcesses(dead)
			c.kill(dead)
			if name == "still writing" {
				processes = processes[:1]
			}
			for _, p := range processes {
				_ = p.Kill()
			}
			// This is what the controller does by itself after SlurmdTimeout.
			c.slurm("scontrol", "update", "NodeName="+dead, "State=DOWN", "Reason=dead")
			if options == "{}" {
				c.hurry("1")
			}
			run.midTrial(server, 2)
			server.open()
			run.exits(0, "the cell starts again")
			c.await("the job on the dead node to give up", func() bool { return len(c.jobProcesses(dead)) == 0 })
			l.want(countedTrials, "1,1; 2,1; 3,1")
			l.want("select count(distinct machine), count(*) from trials", "2,4")
			l.want("select count(*) from caveats where kind = 'restarted'", "1")
			l.audit()
		})
	}
}

func TestSlurmJobsOutliveTheirCoordinator(t *testing.T) {
	c := startCluster(t)
	l, server := c.heldExperiment("{}")
	run := l.start("--only", "noise")
	run.midTrial(server, 1)
	_ = run.Process.Kill()
	run.exits(-1)

	run = l.start("--resume")
	c.await("the job to be found", func() bool { return strings.Contains(run.printed(), "1 running on n") })
	_ = run.Process.Signal(syscall.SIGHUP)
	run.exits(130, "1 job left running", "scancel 1", "assay run e.cue --store store --resume=")

	server.open()
	c.await("the job to finish alone", func() bool { return slices.Equal(c.queue("%T"), []string{"COMPLETED"}) })
	l.start("--resume").exits(0)
	l.want("select repeat, status from trials order by trial", "1,complete; 2,complete; 3,complete")
	l.audit()
	if jobs := c.queue("%T"); len(jobs) != 1 {
		t.Errorf("the jobs are %v", jobs)
	}
}

func TestSlurmCtrlCCancelsTheJobs(t *testing.T) {
	c := startCluster(t)
	l, server := c.heldExperiment("{}")
	// With the first node taken, the job runs on the second, which a resume would not get unless it asked.
	c.slurm("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=test")
	run := l.start("--only", "noise")
	run.midTrial(server, 1)
	c.slurm("scontrol", "update", "NodeName=n1", "State=RESUME")
	_ = run.Process.Signal(os.Interrupt)
	run.exits(130, "cancelling 1 job", "--resume=")
	if jobs := c.queue("%T"); !slices.Equal(jobs, []string{"CANCELLED"}) || len(c.jobProcesses("")) > 0 {
		t.Errorf("the jobs are %v, with %d processes", jobs, len(c.jobProcesses("")))
	}
	server.open()
	l.start("--resume").exits(0)
	l.want(countedTrials, "1,1; 2,1; 3,1")
	l.want("select count(*) from trials where status = 'complete'", "3")
}

func TestSlurmCtrlCCancelsTheJobsWhenItAlsoEndsThePipe(t *testing.T) {
	c := startCluster(t)
	l, server := c.heldExperiment("{}")
	reader, writer, err := os.Pipe()
	run := l.command("run", "e.cue", "--only", "noise")
	if run.Stdout, run.Stderr = writer, writer; err != nil || run.Start() != nil {
		t.Fatal("cannot start assay", err)
	}
	t.Cleanup(func() { _ = run.Process.Kill() })
	c.await("a trial in flight", func() bool { return server.held.Load() > 0 })
	_, _, _ = writer.Close(), reader.Close(), run.Process.Signal(os.Interrupt)
	_ = run.Wait()
	if jobs := c.queue("%T"); !slices.Equal(jobs, []string{"CANCELLED"}) {
		t.Errorf("the jobs are %v", jobs)
	}
}

func TestSlurmPreemptionAndAControllerRestartLoseNothing(t *testing.T) {
	c := startCluster(t)
	l, server := c.heldExperiment(`{constraint: "small"}`)
	run := l.start("--only", "noise")
	run.midTrial(server, 1)
	c.slurm("sbatch", "--partition=urgent", "--nodelist=n1", "--output=/dev/null", "--wrap=true")
	run.midTrial(server, 2)

	controller := c.daemons["slurmctld"]
	_, _ = controller.Process.Signal(syscall.SIGTERM), controller.Wait()
	c.await("the outage to be noticed", func() bool { return strings.Contains(run.printed(), "Slurm does not answer") })
	server.open()
	c.launch("slurmctld", controller.Args[len(c.wrap):]...)
	run.exits(0, "1 preempted on n1", "Slurm answers again", "3 completed on n1")
	l.want("select repeat from trials where status = 'complete' order by trial", "1; 2; 3")
	l.audit()
}

func TestSlurmSuspensionDoesNotCountAsLatency(t *testing.T) {
	c := startCluster(t)
	l, server := c.heldExperiment("{}")
	run := l.start("--only", "noise")
	run.midTrial(server, 1)
	c.slurm("scontrol", "suspend", "1")
	// The controller sends each order on its own, so one that follows at once can overtake it.
	c.await("the job to stop", func() bool {
		return slices.ContainsFunc(slices.Concat(c.jobProcesses("n1"), c.jobProcesses("n2")), isStopped)
	})
	c.slurm("scontrol", "resume", "1")
	run.midTrial(server, 2)
	server.open()
	run.exits(0)
	l.want("select repeat, status from trials order by trial limit 2", "1,complete; 2,interrupted")
	l.want(countedTrials, "1,1; 2,1; 3,1")
}

func TestSlurmRefusalEndsOnlyItsOwnCell(t *testing.T) {
	c := startCluster(t)
	experiment := func(partition string) string {
		return fleet + fmt.Sprintf("matrix: hardware: {small: slurm: {}, large: slurm: partition: %q, here: {}}", partition)
	}
	l := c.login(experiment("nonesuch"))
	l.write(filepath.Join(l.home, "sums.csv"), "prompt,expected\nWhat is 2 + 3?,5\n")
	l.start("--only", "warm", "--cells", "bf16").exits(1, "sbatch: error: invalid partition specified: nonesuch")
	l.want("select hardware, status from cells order by all", "here,ok; large,error; small,ok")

	l.write(filepath.Join(l.home, "e.cue"), experiment("all"))
	l.start("--resume").exits(0, "1 cell of fleet as Slurm jobs")
	l.want("select hardware, status from cells order by all", "here,ok; large,ok; small,ok")
	l.audit()

	// An archive is submitted only when trusted, and needs none of the files.
	if out, err := l.command("export", "-o", "run.tar.gz").CombinedOutput(); err != nil {
		t.Fatalf("%s", out)
	}
	_ = os.Remove(filepath.Join(l.home, "sums.csv"))
	if out, _ := l.command("run", "run.tar.gz").CombinedOutput(); !strings.Contains(string(out), `submit Slurm jobs with {"partition":"all"}`) {
		t.Errorf("%s", out)
	}
	if out, err := l.command("run", "run.tar.gz", "--trust").CombinedOutput(); err != nil || len(c.queue("%i")) != 4 {
		t.Errorf("%v, with jobs %v:\n%s", err, c.queue("%i"), out)
	}
}

func TestSlurmJobsWaitForTheBaselinesAnswers(t *testing.T) {
	l := startCluster(t).login(fleet + `matrix: hardware: [Name=_]: slurm: {constraint: Name, time: 10}
stages: fidelity: own: {prompts: "sums.csv", tokens: 100}`)
	rows := "prompt,expected\n"
	for n := range 6 {
		rows += fmt.Sprintf("What is %d plus 3?,%d\n", n, n+3)
	}
	l.write(filepath.Join(l.home, "sums.csv"), rows)
	l.start("--only", "fidelity", "--jobs", "3").exits(0)
	l.want("select method, prompts, count(*) from fidelity group by all", "forced,6,4")
	l.audit()
}

// The prices are so far apart that no timing can bring the cells together.
func TestSlurmRacesCellsSideBySide(t *testing.T) {
	l := startCluster(t).login(`name: "race"
slo: {e2e: "1h", percentile: 50}
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: s: {engine: "sim", flags: {"--startup": "0s", "--cold-penalty": "0s", "--speed": 20}}
	for name, rent in {today: 1e6, cheap: 1, dear: 1e12, dearer: 1e18} {
		hardware: (name): {instance: name, price: perHour: rent, slurm: time: 10}
	}
	workload: w: {synthetic: {input: 16, output: 8}, load: 1}
}
baseline: hardware: "today"
trial: {requests: 8, warmup: "0s"}
stages: {
	noise: repeats: 2
	sweep: {race: true, maxLoad: 2}
	fidelity: own: {prompts: "sums.csv", tokens: 100, maxKL: 0.1}
}`)
	rows := "prompt\n"
	for n := range 6 {
		rows += fmt.Sprintf("What is %d plus 3?\n", n)
	}
	l.write(filepath.Join(l.home, "sums.csv"), rows)
	l.start("--only", "sweep,fidelity", "--jobs", "2").exits(0, "dropped: at best it costs")
	l.want("select hardware from decision join cells using (cell) where chosen and confirmed", "cheap")
	// On a busy machine a recheck can overturn an elimination, and that cell is then measured in full.
	l.want("select string_agg(hardware, ' ' order by hardware) from decision join cells using (cell) where dropped or cell in (select cell from trials where stage = 'recheck')", "dear dearer")
	l.audit()
}
