package kubernetes

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"assay/internal/batch"
	"assay/internal/spec"
)

const prefix = "assay-01a2b741-544a-7c49-9e5a-f34d36b819cf-"

// jobOn takes a hardware entry as JSON.
func jobOn(hardware string) batch.Job {
	c := &spec.Cell{Name: "m/bf16/s/h/w", Engine: &spec.Engine{}}
	if err := json.Unmarshal([]byte(hardware), &c.Hardware); err != nil {
		panic(err)
	}
	return batch.Job{Name: prefix + "3-1", Prefix: prefix, Cell: c, Command: []string{"/bin/assay", "job", "s3://b/.jobs/r/3-1"}}
}

func wantInPod(t *testing.T, job batch.Job, wants map[string]string) {
	t.Helper()
	text, _ := json.Marshal(podSpec(job, nil))
	for path, want := range wants {
		if got := gjson.GetBytes(text, path).Raw; got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestCardsAreRequestedOnlyForAServerThatHasThem(t *testing.T) {
	const limits, hidden = "containers.0.resources.limits", `containers.0.env.#(name=="NVIDIA_VISIBLE_DEVICES").value`
	for hardware, want := range map[string]string{
		`"count": 1, "kubernetes": {}`:                              "",
		`"count": 1, "accelerator": "H100", "kubernetes": {}`:       `{"nvidia.com/gpu":1}`,
		`"count": 8, "kubernetes": {"memory": "1Gi", "cpu": 4}`:     `{"memory":"1Gi","nvidia.com/gpu":8}`,
		`"count": 1, "kubernetes": {"cardResource": "amd.com/gpu"}`: `{"amd.com/gpu":1}`,
	} {
		wantInPod(t, jobOn("{"+hardware+"}"), map[string]string{limits: want, hidden: map[bool]string{true: `"void"`}[want == ""]})
	}
	simulated, attached := jobOn(`{"count": 8, "kubernetes": {}}`), jobOn(`{"count": 8, "kubernetes": {}}`)
	simulated.Cell.Engine.Simulated, attached.Cell.Serving.URL = true, "http://server"
	wantInPod(t, simulated, map[string]string{limits: ""})
	wantInPod(t, attached, map[string]string{limits: ""})
}

func TestTheOverlayAddsAndTheHomeNodeNarrowsEachChoice(t *testing.T) {
	job := jobOn(`{"count": 2, "kubernetes": {"image": "i", "pod": {
		"enableServiceLinks": null,
		"initContainers": [{"name": "download"}],
		"containers": [{"name": "assay", "securityContext": {"runAsUser": 7}, "resources": {"limits": {"rdma/ib": 1}}}, {"name": "sidecar"}],
		"affinity": {"nodeAffinity": {"` + required + `": {"nodeSelectorTerms": [{"matchExpressions": [{"key": "a"}]}, {"matchExpressions": [{"key": "b"}]}]}}}}}}`)
	job.Node = "n7"
	before, _ := json.Marshal(job.Cell.Hardware)
	terms := "affinity.nodeAffinity." + required + ".nodeSelectorTerms.#."
	wantInPod(t, job, map[string]string{
		"enableServiceLinks":               "",
		"initContainers.#.name":            `["receive-assay","download"]`,
		"initContainers.0.securityContext": `{"runAsUser":7}`,
		"containers.#.name":                `["assay","sidecar"]`,
		"containers.0.command":             `["/.assay/assay","job","s3://b/.jobs/r/3-1"]`,
		"containers.0.resources.limits":    `{"nvidia.com/gpu":2,"rdma/ib":1}`,
		"affinity.podAntiAffinity.*.#":     "1",
		terms + "matchExpressions.0.key":   `["a","b"]`,
		terms + "matchFields.0.values":     `[["n7"],["n7"]]`,
	})
	if after, _ := json.Marshal(job.Cell.Hardware); string(after) != string(before) {
		t.Errorf("the experiment has become %s", after)
	}
}

func TestCardsThatTheOverlayAsksForAreNotHidden(t *testing.T) {
	for container, want := range map[string]string{
		`"resources": {"limits": {"nvidia.com/mig-1g.10gb": 1}}`:      `[]`,
		`"resources": {"claims": [{"name": "card"}]}`:                 `[]`,
		`"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]`: `["all"]`,
		`"resources": {"limits": {"ephemeral-storage": "1Gi"}}`:       `["void"]`,
	} {
		job := jobOn(`{"count": 1, "kubernetes": {"pod": {"containers": [{"name": "assay", ` + container + `}]}}}`)
		wantInPod(t, job, map[string]string{`containers.0.env.#(name=="NVIDIA_VISIBLE_DEVICES")#.value`: want})
	}
}

func TestNoOverlayPutsTwoCellsOnANode(t *testing.T) {
	wantInPod(t, jobOn(`{"kubernetes": {"node": "dedicated", "pod": {"nodeName": "n7", "affinity": null}}}`), map[string]string{
		"nodeName": "",
		"affinity.nodeAffinity.*.nodeSelectorTerms.0.matchFields.0.values": `["n7"]`,
		"affinity.podAntiAffinity.*.#":                                     "1",
	})
}

func TestAJobSeesWhatIsMounted(t *testing.T) {
	h := jobOn(`{"kubernetes": {"mounts": {"/shared": {"nfs": {}}, "/scratch": {"emptyDir": {}}}, "pod": {
		"volumes": [{"name": "v", "hostPath": {}}], "containers": [{"name": "assay", "volumeMounts": [{"name": "v", "mountPath": "/home/me/"}]}]}}}`).Cell.Hardware
	for path, want := range map[string]bool{"/shared": true, "/shared/runs": true, "/home/me/e": true, "/shared2": false, "/": false, "/scratch/runs": false, "/dev/shm/runs": false} {
		if (&Cluster{}).Sees(&h, path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}

// A Job's name becomes a label, so it must be a label of RFC 1123.
var validName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)

func TestAnyTextStaysTextInAManifest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("aZ9é-_./ \n\t#:'\"{}[]$()&*!|>%\\"))).Draw(t, "text")
		job := jobOn(`{"kubernetes": {}}`)
		job.Name = fmt.Sprintf("%s%d-%d", prefix, rapid.IntRange(1, 1e6).Draw(t, "cell"), rapid.IntRange(1, 1e3).Draw(t, "n"))
		job.Cell.Name, job.Command[2], job.Env = text, text, []string{"KEY=hunter2"}
		script := (&Cluster{}).Script(job)
		var manifest fields
		if err := yaml.Unmarshal([]byte(script), &manifest); err != nil {
			t.Fatal(err)
		}
		asJSON, _ := json.Marshal(manifest)
		at := func(path string) string { return gjson.GetBytes(asJSON, path).String() }
		// The kubelet reads $$ as $, and expands what follows a lone one.
		argument := at("spec.template.spec.containers.0.command.2")
		if !validName.MatchString(at("metadata.name")) || at("metadata.annotations.assay/cell") != text || strings.Contains(script, "hunter2") ||
			strings.ReplaceAll(argument, "$$", "$") != text || strings.Contains(strings.ReplaceAll(argument, "$$", ""), "$") {
			t.Fatal(script)
		}
	})
}
