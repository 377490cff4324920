package kubernetes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"assay/internal/batch"
	"assay/internal/spec"
)

// fakeKubectl logs its arguments and its input. It prints the file named after its verb, or else fails with VERB.err.
const fakeKubectl = `#!/bin/sh
cd "${0%/*}"
echo "$*" >>calls
cat >>input
while [ "${1#--}" != "$1" ]; do shift; done
if [ -e "$1.err" ]; then cat "$1.err" >&2; exit 1; fi
if [ -e "$1" ]; then cat "$1"; fi
`

type fake struct {
	*testing.T
	batch.Remote
	dir string
	job batch.Job
}

func newFake(t *testing.T) *fake {
	f := &fake{T: t, dir: t.TempDir(), job: jobOn(`{"kubernetes": {"image": "i"}}`)}
	t.Setenv("PATH", f.dir+":"+os.Getenv("PATH"))
	t.Setenv("KUBECONFIG", os.DevNull)
	for name, text := range map[string]string{"kubectl": fakeKubectl, "config": "team first", "create": "uid-1", "get": "{}", "program": "the program"} {
		f.set(name, text)
	}
	f.Remote = (&Cluster{}).Serving(filepath.Join(f.dir, "program"), []*spec.Cell{f.job.Cell})
	return f
}

func (f *fake) set(name, text string) {
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o755); err != nil {
		f.Fatal(err)
	}
}

func (f *fake) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(f.dir, name))
	return string(text)
}

func (f *fake) states() (states []batch.State) {
	statuses, err := f.List(f.Context(), prefix)
	if err != nil {
		f.Fatal(err)
	}
	for _, status := range statuses {
		states = append(states, status.State)
	}
	return states
}

func TestSecretsGoOverStandardInputIntoASecretOfTheJob(t *testing.T) {
	f := newFake(t)
	f.job.Env = []string{"KEY=hunter2"}
	if id, err := f.Submit(t.Context(), f.job); id != "assay-36b819cf-3-1" || err != nil {
		t.Fatal(id, err)
	}
	// printf hunter2 | base64
	job, secret, _ := strings.Cut(f.read("input"), `{"apiVersion":"v1","data":{"KEY":"aHVudGVyMg=="}`)
	if !strings.Contains(secret, `"kind":"Job","name":"assay-36b819cf-3-1","uid":"uid-1"`) || strings.Contains(job+f.read("calls"), "hunter2") {
		t.Errorf("kubectl got %s\nwith %s", f.read("input"), f.read("calls"))
	}
}

func TestOnlyTheClustersNoIsARefusal(t *testing.T) {
	for message, want := range map[string]string{
		`Error from server (Forbidden): jobs.batch is forbidden: User "u" cannot create`:                     "refused",
		`The Job "j" is invalid: spec.template.spec.containers[0].resources.limits[memory]`:                  "refused",
		`Error from server (Forbidden): jobs.batch "j" is forbidden: exceeded quota: jobs`:                   "full",
		`Error from server (InternalError): etcdserver: request timed out`:                                   "open",
		`error: error validating "STDIN": failed to download openapi: dial tcp: connect: connection refused`: "open",
	} {
		f := newFake(t)
		f.set("create.err", "E0101 12:00:00.000000 1 memcache.go:265] retrying\n"+message)
		_, err := f.Submit(t.Context(), f.job)
		got := "open"
		if refusal, refused := errors.AsType[*batch.Refusal](err); refused {
			got = map[bool]string{true: "full", false: "refused"}[refusal.Full]
		}
		if got != want || fmt.Sprint(err) != message {
			t.Errorf("%v: got %s, want %s", err, got, want)
		}
	}
}

func TestAJobIsFollowedInTheContextThatItWasSubmittedTo(t *testing.T) {
	f := newFake(t)
	id, _ := f.Submit(t.Context(), f.job)
	f.set("config", "other second")
	if got := f.states(); len(got) != 1 || got[0] != batch.Cancelled {
		t.Errorf("a Job that someone has deleted is %v", got)
	}
	if command := f.CancelCommand([]string{id}); command != "kubectl --context=first --namespace=team delete jobs "+id {
		t.Error(command)
	}
	if err := f.Cancel(t.Context(), []string{id}); err != nil || f.states() != nil || strings.Contains(f.read("calls"), "second") {
		t.Errorf("got %v after:\n%s", err, f.read("calls"))
	}
}

func TestAWaitingPodIsBroughtTheProgramOnce(t *testing.T) {
	f := newFake(t)
	metadata := `"metadata": {"name": "p", "annotations": {"assay/job": "` + f.job.Name + `"}}`
	f.set("get", `{"items": [{"kind": "Job", `+metadata+`}, {"kind": "Pod", `+metadata+`, "spec": {"nodeName": "n1"},
		"status": {"initContainerStatuses": [{"name": "receive-assay", "state": {"running": {}}}]}}]}`)
	if states := append(f.states(), f.states()...); len(states) != 2 || states[1] != batch.Queued || f.read("input") != "the program" {
		t.Errorf("the states are %v, and the pod got %q", states, f.read("input"))
	}
}
