package kubernetes

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"assay/internal/batch"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func decoded(t testing.TB, text string) (o *object) {
	if text != "" {
		if err := json.Unmarshal([]byte(text), &o); err != nil {
			t.Fatal(err)
		}
	}
	return o
}

func podOn(metadata, status string) string {
	return `{"metadata": {` + metadata + `}, "spec": {"nodeName": "n1"}, "status": {` + status + `}}`
}

func inState(name, state string) string {
	return fmt.Sprintf(`"containerStatuses": [{"name": %q, "image": "img", "state": {%s}}]`, name, state)
}

func exited(name string, code int, reason, message string) string {
	return podOn("", `"phase": "Failed", `+inState(name, fmt.Sprintf(`"terminated": {"exitCode": %d, "reason": %q, "message": %q}`, code, reason, message)))
}

func waiting(reason, message string) string {
	return podOn("", inState("assay", fmt.Sprintf(`"waiting": {"reason": %q, "message": %q}`, reason, message)))
}

func unschedulable(annotations, message string) string {
	return fmt.Sprintf(`{"metadata": {"annotations": {%s}}, "status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": %q}]}}`, annotations, message)
}

func disrupted(reason string) string {
	return `"conditions": [{"type": "DisruptionTarget", "status": "True", "reason": "` + reason + `"}], ` + running
}

func failedJob(reason string) string {
	return `{"status": {"conditions": [{"type": "Failed", "status": "True", "reason": "` + reason + `"}]}}`
}

const (
	running  = `"containerStatuses": [{"name": "assay", "state": {"running": {}}}]`
	deleting = `"deletionTimestamp": "2026-01-01T12:00:20Z"`
	noCards  = "0/3 nodes are available: 3 Insufficient nvidia.com/gpu. no new claims to deallocate, preemption: 0/3 nodes are available: "
)

var sightings = map[string]struct {
	job, pod  string
	event     event
	supplyErr error
	want      batch.State
	says      string
}{
	"new":           {job: "{}", want: batch.Queued},
	"suspended":     {job: `{"spec": {"suspend": true}}`, want: batch.Queued, says: "suspended"},
	"over quota":    {job: "{}", event: event{Reason: "FailedCreate", Message: `pods "a-x" is forbidden: exceeded quota: gpus`}, want: batch.Queued, says: "quota: exceeded quota: gpus"},
	"no account":    {job: "{}", event: event{Reason: "FailedCreate", Message: `pods "a-x" is forbidden: serviceaccount "s" not found`}, want: batch.Unfit, says: "no pod: serviceaccount"},
	"gone":          {want: batch.Cancelled},
	"going":         {pod: podOn(deleting, running), want: batch.Ending},
	"pod deleted":   {job: failedJob("BackoffLimitExceeded"), want: batch.Lost, says: "pod deleted"},
	"pod evicted":   {job: failedJob("PodFailurePolicy"), want: batch.Lost, says: "pod evicted"},
	"cards in use":  {job: "{}", pod: unschedulable("", noCards+"1 No preemption victims found for incoming pod, 2 Preemption is not helpful for scheduling."), want: batch.Queued, says: "3 Insufficient nvidia.com/gpu;"},
	"too few cards": {job: "{}", pod: unschedulable("", noCards+"3 Preemption is not helpful for scheduling."), want: batch.Unfit, says: "cannot be scheduled"},
	"tainted":       {job: "{}", pod: unschedulable("", "0/1 nodes are available: 1 node(s) had untolerated taint {gpu: true}."), want: batch.Unfit, says: "untolerated"},
	"home is away":  {job: "{}", pod: unschedulable(`"assay/node": "n1"`, "0/1 nodes are available: 1 node(s) were unschedulable."), want: batch.NodeAway},
	"pulling":       {job: "{}", pod: waiting("ContainerCreating", ""), event: event{Reason: "Pulling"}, want: batch.Queued, says: "starting on n1"},
	"no such image": {job: "{}", pod: waiting("ErrImagePull", "img: not found"), want: batch.Hopeless, says: "cannot pull its image img"},
	"registry down": {job: "{}", pod: waiting("ImagePullBackOff", "i/o timeout"), want: batch.Unfit, says: "imagePullSecrets"},
	"no secret":     {job: "{}", pod: waiting("CreateContainerConfigError", `secret "hf" not found`), want: batch.Unfit, says: "lacks a Secret"},
	"half made":     {job: "{}", pod: waiting("CreateContainerConfigError", `secret "assay-1" not found`), want: batch.Stuck},
	"no disk":       {job: "{}", pod: waiting("ContainerCreating", ""), event: event{Reason: "FailedAttachVolume", Message: "Multi-Attach error"}, want: batch.Unfit, says: "Multi-Attach"},
	"no exec":       {job: "{}", pod: podOn("", ""), supplyErr: errors.New("error from server (Forbidden): pods/exec"), want: batch.Unfit, says: "kubernetes.program"},
	"running":       {job: "{}", pod: podOn("", running), want: batch.Running, says: "running on n1"},
	"stopping":      {job: "{}", pod: podOn(deleting, running), want: batch.Ending},
	"never stops":   {job: "{}", pod: podOn(`"deletionTimestamp": "2026-01-01T11:58:00Z"`, running), want: batch.NodeLost},
	"node dead":     {job: "{}", pod: podOn(deleting, disrupted("DeletionByTaintManager")), want: batch.NodeLost},
	"pre-empted":    {job: "{}", pod: podOn(deleting, `"phase": "Failed", `+disrupted("PreemptionByScheduler")), want: batch.Lost, says: "evicted from n1: PreemptionByScheduler"},
	"node pressure": {job: "{}", pod: podOn("", `"phase": "Failed", "reason": "Evicted", "message": "The node was low on resource: memory. "`), want: batch.Lost, says: "low on resource: memory; ask for"},
	"out of time":   {job: "{}", pod: podOn("", `"phase": "Failed", "reason": "DeadlineExceeded"`), want: batch.TimedOut},
	"not admitted":  {job: "{}", pod: podOn("", `"phase": "Failed", "reason": "UnexpectedAdmissionError", "message": "no healthy devices"`), want: batch.Lost, says: "no healthy devices"},
	"out of memory": {job: "{}", pod: exited("assay", 137, "OOMKilled", ""), want: batch.Hopeless, says: "ran out of memory on n1; raise kubernetes.memory"},
	// The runtime says so of a container that has lost any process that way.
	"server killed": {job: "{}", pod: exited("assay", 0, "OOMKilled", ""), want: batch.Succeeded},
	"other CPU":     {job: "{}", pod: exited("assay", 255, "Error", "exec /.assay/assay: exec format error\n"), want: batch.Hopeless, says: "cannot run assay"},
	"old glibc":     {job: "{}", pod: exited("assay", 1, "Error", "/.assay/assay: /lib/libc.so.6: version `GLIBC_2.34' not found (required by /.assay/assay)"), want: batch.Hopeless, says: "GLIBC_2.34"},
	"no shell":      {job: "{}", pod: exited("receive-assay", 128, "StartError", `exec: "sh": executable file not found`), want: batch.Hopeless, says: "an image with sh"},
	"left waiting":  {job: "{}", pod: exited("receive-assay", 75, "Error", ""), want: batch.Lost, says: "not brought the program"},
	"failed":        {job: "{}", pod: exited("assay", 1, "Error", "job 1\nassay: no bucket\n"), want: batch.Lost, says: "last said: assay: no bucket"},
}

func TestStatesAreNamed(t *testing.T) {
	for name, c := range sightings {
		s := sighting{tracked: &tracked{}, id: "assay-1", job: decoded(t, c.job), pod: decoded(t, c.pod), event: c.event, supplyErr: c.supplyErr, patience: time.Hour}
		if got := s.status(noon); got.State != c.want || !strings.Contains(got.Text+"; "+got.Detail, c.says) {
			t.Errorf("%s: got %+v, want state %d and %q", name, got, c.want, c.says)
		}
	}
}

func TestAnEvictionIsRememberedAfterItsPod(t *testing.T) {
	s := sighting{tracked: &tracked{}, job: decoded(t, "{}"), pod: decoded(t, podOn(deleting, disrupted("EvictionByEvictionAPI")))}
	first := s.status(noon)
	s.job, s.pod = decoded(t, failedJob("BackoffLimitExceeded")), nil
	if got := s.status(noon); first.State != batch.Ending || got.State != batch.Lost || !strings.Contains(got.Text, "evicted from n1") {
		t.Errorf("got %+v, and then %+v", first, got)
	}
}

func FuzzStatus(f *testing.F) {
	for _, c := range sightings {
		f.Add(c.job, c.pod)
	}
	f.Fuzz(func(t *testing.T, job, pod string) {
		s := sighting{tracked: &tracked{}}
		_, _ = json.Unmarshal([]byte(job), &s.job), json.Unmarshal([]byte(pod), &s.pod)
		if s.needsEvent(); s.status(noon).Text == "" {
			t.Error("the state has no name")
		}
	})
}
