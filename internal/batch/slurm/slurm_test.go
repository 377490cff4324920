package slurm

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"assay/internal/batch"
)

func TestOptionsAreHonouredOrRefused(t *testing.T) {
	for _, c := range []struct {
		name  string
		value any
		want  string
	}{
		{"partition", "gpu", "--partition=gpu"}, {"gpus", 2, "--gpus=2"}, {"time", "1:00:00", "--time=1:00:00"},
		{"comment", `a "b" $(c) --wrap=d`, `--comment=a "b" $(c) --wrap=d`}, {"wait-all-nodes", 1, "--wait-all-nodes=1"},
		{"contiguous", true, "--contiguous"}, {"contiguous", false, ""}, {"requeue", false, "--no-requeue"},
		{"exclusive", true, ""}, {"nodes", 1, ""},
		{"exclusive", false, "refused"}, {"exclusive", "user", "refused"}, {"nodes", "2-4", "refused"}, {"oversubscribe", true, "refused"},
		{"wrap", "x", "refused"}, {"wra", "x", "refused"}, {"array", "1-2", "refused"}, {"out", "x", "refused"}, {"job-name", "x", "refused"},
		{"cluster", "x", "refused"}, {"--partition", "x", "refused"}, {"J", "x", "refused"}, {"comment=a", "b", "refused"},
		{"comment", true, "refused"}, {"comment", "", "refused"}, {"comment", "a\n#SBATCH --array=1", "refused"},
	} {
		got := "refused"
		if CheckOption(c.name, c.value) == nil {
			got = strings.Join(arguments(map[string]any{c.name: c.value}), " ")
		}
		if got != c.want {
			t.Errorf("%s: %v gives %q, want %q", c.name, c.value, got, c.want)
		}
	}
}

// stub puts one shell script on PATH.
func stub(t *testing.T, program, body string) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, program), []byte("#!/bin/sh\n"+body), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":/usr/bin:/bin")
}

func TestAShellReadsThePrintedScriptAsSubmitDoes(t *testing.T) {
	stub(t, "sbatch", `printf '%s\0' "$@"; cat`)
	hostile := rapid.StringMatching("[a-c '\"$()`\\\\%#;*~\n]{1,12}")
	rapid.Check(t, func(t *rapid.T) {
		job := batch.Job{Name: "n", Options: map[string]any{"comment": hostile.Draw(t, "comment")}, Dir: hostile.Draw(t, "dir"), Command: []string{hostile.Draw(t, "program")}}
		out, err := exec.Command("/bin/sh", "-c", Cluster{}.Script(job)).Output()
		if got := strings.Split(string(out), "\x00"); err != nil || !slices.Equal(got, append(submission(job), script)) {
			t.Fatalf("%v: %q", err, got)
		}
	})
}

func TestARefusalIsToldFromNoAnswer(t *testing.T) {
	for body, want := range map[string]string{
		`echo 'Welcome'; echo '42;east'`: "42",
		`echo 'sbatch: error: Batch job submission failed: Invalid account or account/partition combination specified' >&2; exit 1`: "refused",
		`echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1`:                                                             "full",
		`echo 'sbatch: error: Batch job submission failed: Socket timed out on send/recv operation' >&2; exit 1`:                    "unknown",
		`echo 'sbatch: error: Batch job submission failed: Unable to contact slurm controller (connect failure)' >&2; exit 1`:       "unknown",
		`echo 'sbatch: error: AssocGrpSubmitJobsLimit' >&2; exit 1`:                                                                 "full",
		`kill -9 $$`: "unknown",
		`echo done`:  "unknown",
	} {
		stub(t, "sbatch", body)
		got, err := Cluster{}.Submit(t.Context(), batch.Job{})
		if refusal := (*batch.Refusal)(nil); errors.As(err, &refusal) {
			got = map[bool]string{false: "refused", true: "full"}[refusal.Full]
		} else if err != nil {
			got = "unknown"
		}
		if got != want {
			t.Errorf("%s: got %s (%v), want %s", body, got, err, want)
		}
	}
}

func TestOnlyHarmlessVariablesArePassedOn(t *testing.T) {
	all := []string{"SBATCH_ACCOUNT=a", "SBATCH_ARRAY_INX=1-2", "SBATCH_JOB_NAME=x", "SBATCH_WAIT=1", "SQUEUE_STATES=PD", "SCANCEL_INTERACTIVE=1", "SLURM_CONF=c"}
	if got := fmt.Sprint(ignoredVariables(all), environment(slices.Clone(all))); got != "[SBATCH_ARRAY_INX SBATCH_JOB_NAME SBATCH_WAIT] [SBATCH_ACCOUNT=a SLURM_CONF=c]" {
		t.Error(got)
	}
}

const queue = `1|RUNNING|n1|ours-1|None
2|PENDING||ours-2|Resources
3|PENDING||ours-3|ReqNodeNotAvail, UnavailableNodes:n2
4|PENDING||ours-4|launch failed requeued held
5|TIMEOUT|n2|ours-5|TimeLimit
6|NEW_STATE||ours-6|None
7|RUNNING|n1|theirs|ours-7|None
8|PENDING||ours-8|PartitionTimeLimit
`

func TestTheQueueIsRead(t *testing.T) {
	want := []batch.Status{
		{ID: "1", Name: "ours-1", Node: "n1", State: batch.Running, Text: "running on n1"},
		{ID: "2", Name: "ours-2", State: batch.Queued, Text: "pending (Resources)"},
		{ID: "3", Name: "ours-3", State: batch.NodeAway, Text: "pending (ReqNodeNotAvail, UnavailableNodes:n2)"},
		{ID: "4", Name: "ours-4", State: batch.Stuck, Text: "pending (launch failed requeued held)"},
		{ID: "5", Name: "ours-5", Node: "n2", State: batch.TimedOut, Text: "timeout on n2"},
		{ID: "6", Name: "ours-6", State: batch.Queued, Text: "new_state"},
		{ID: "8", Name: "ours-8", State: batch.Unfit, Text: "pending (PartitionTimeLimit)"},
	}
	if got := parseQueue(queue, "ours-"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// What is read goes to scancel, so it must be an id, and of a job of ours.
func FuzzQueue(f *testing.F) {
	f.Add(queue)
	f.Fuzz(func(t *testing.T, text string) {
		for _, job := range parseQueue(text, "ours-") {
			if job.ID == "" || strings.Trim(job.ID, "0123456789") != "" || !strings.HasPrefix(job.Name, "ours-") {
				t.Errorf("got %+v", job)
			}
		}
	})
}

func TestAJobThatCanNeverStartIsUnfit(t *testing.T) {
	for want, reasons := range map[batch.State]string{
		batch.Unfit: "InvalidAccount InvalidQOS AccountNotAllowed QOSNotAllowed PartitionConfig MaxMemPerLimit QOSMinGRES " +
			"QOSMinCpuNotSatisfied QOSMaxMemoryPerNode AssocMaxGRESPerNode QOSMaxWallDurationPerJobLimit",
		batch.Queued: "Priority QOSMaxJobsPerUserLimit QOSMaxNodePerUserLimit AssocGrpGRES PartitionDown PartitionInactive JobHeldAdmin JobHeldUser",
	} {
		for reason := range strings.FieldsSeq(reasons) {
			job := parseQueue("1|PENDING||ours|"+reason, "ours")[0]
			held := strings.HasPrefix(reason, "JobHeld") || reason == "PartitionDown" || reason == "PartitionInactive"
			if job.State != want || strings.Contains(job.Text, "a person") != held {
				t.Errorf("%s: got %+v", reason, job)
			}
		}
	}
	if job := parseQueue("1|RESV_DEL_HOLD||ours|Reservation r1 was deleted", "ours")[0]; job.State != batch.Unfit || !strings.Contains(job.Text, "r1 was deleted") {
		t.Errorf("got %+v", job)
	}
}

func TestANodeThatMayBeSharedGetsACaveat(t *testing.T) {
	t.Setenv("SLURM_JOB_ID", "7")
	t.Setenv("SLURMD_NODENAME", "n1")
	t.Setenv("SLURM_JOB_PARTITION", "p")
	for _, c := range []struct{ sinfo, squeue, want string }{
		{"echo NO", "echo 7", ""},
		{"echo YES:4", "echo 7", ""},
		{"echo FORCE:4", "echo 7", "OverSubscribe=FORCE:4"},
		{"echo NO", "echo 7; echo 8; echo 17", "2 other jobs"},
		{"echo denied >&2; exit 1", "echo 7", "did not say whether other jobs share the node: denied"},
	} {
		stub(t, "sinfo", c.sinfo)
		path := os.Getenv("PATH")
		stub(t, "squeue", c.squeue)
		t.Setenv("PATH", strings.Split(path, ":")[0]+":"+os.Getenv("PATH"))
		facts := Cluster{}.Facts(t.Context())
		last := facts[len(facts)-1]
		if (last.Fact == "caveat_shared_node") != (c.want != "") || !strings.Contains(last.Observed, c.want) {
			t.Errorf("%s, %s: got %v", c.sinfo, c.squeue, facts)
		}
	}
}
