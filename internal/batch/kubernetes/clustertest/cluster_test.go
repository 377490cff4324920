package clustertest

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

const (
	serverKey  = "key-of-the-server"
	licenceKey = "hunter2-hunter2"

	countedTrials = "select serving, hardware, list(repeat order by trial) from trials t join cells using (cell, machine) where t.status = 'complete' and stage = 'noise' group by all order by all"
)

// The second hardware is reached as a user who has only the rights that the manual asks for.
func TestAMatrixSurvivesADeletedPodAndAKilledCoordinator(t *testing.T) {
	u := newUser(t, "matrix")
	u.addNamespace("guests")
	for name, rule := range map[string][]string{
		"jobs": {"create,list,get,delete", "jobs"}, "pods": {"list,get", "pods,events"}, "more": {"create", "secrets,pods/exec"},
	} {
		u.kubectl("create", "role", name, "--verb", rule[0], "--resource", rule[1], "-n", "guests")
		u.kubectl("create", "rolebinding", name, "--role", name, "--user", "guest", "-n", "guests")
	}
	u.kubectl("create", "secret", "generic", "mine", "--from-literal", "HF_TOKEN=token-of-my-own")
	u.write(fmt.Sprintf(`matrix: serving: [_]: _sim & {apiKeyEnv: "SERVER_KEY", env: LICENCE_KEY: %q}
matrix: serving: {a: {}, b: flags: "--speed": 2}
matrix: hardware: {one: kubernetes: _here & {secrets: ["mine"]}, two: kubernetes: {context: "guest", node: "dedicated"}}
baseline: {serving: "a", hardware: "one"}
budget: duration: "1h"
stages: quality: sums: {dataset: "sums.csv", scorer: "number"}`, licenceKey))
	// No pod sees this folder.
	_ = os.WriteFile(filepath.Join(u.home, "sums.csv"), []byte("prompt,expected\nWhat is 2 + 3?,5\nWhat is 4 + 4?,8\n"), 0o644)

	run := u.start("--only", "noise,quality", "--jobs", "1")
	first := run.midTrial("1-1")
	for text, want := range map[string]bool{licenceKey: true, serverKey: true, "token-of-my-own": true, "UNRELATED": false, "KUBECONFIG": false} {
		if strings.Contains(first.environment, text) != want {
			t.Errorf("the server's environment has %s: %v", text, !want)
		}
	}
	manifests := u.kubectl("get", "jobs,pods", "-o", "yaml")
	u.kubectl("delete", "pod", first.pod, "--wait=false")

	second := run.midTrial("1-2")
	if pinned := u.kubectl("get", "pod", second.pod, "-o", "jsonpath={..matchFields[0].values[0]}"); pinned != "localhost" {
		t.Errorf("the second pod asks for node %q", pinned)
	}
	_ = run.Process.Kill()
	run.exits(-1, "4 cells of pods as Kubernetes jobs", "had its pod deleted")
	_ = syscall.Kill(second.pid, syscall.SIGCONT)
	u.kubectl("wait", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=5m", "pod/"+second.pod)

	u.start("--resume").exits(0, "1-2 completed on localhost", "waits for a node")
	u.assay("audit")
	u.wantNothingLeft("guests")
	u.want(countedTrials, `a,one,"[1,2,3]"; a,two,"[1,2,3]"; b,one,"[1,2,3]"; b,two,"[1,2,3]"`)
	u.want("select count(*) from trials a, trials b where a.cell < b.cell and b.started_at between a.started_at - to_microseconds(b.length_ns // 1000) and a.started_at + to_microseconds(a.length_ns // 1000)", "0")
	u.want("select status, count(*) from trials where stage = 'noise' group by all order by all", "complete,12; interrupted,1")
	u.want("select items, count(*) from quality group by all", "2,4")
	u.want("select count(distinct observed) from facts where fact = 'kubernetes_pod'", "5")
	u.want("select distinct observed from facts where fact in ('host', 'kubernetes_node')", "localhost")
	u.want("select distinct hardware from caveats join cells using (cell) where kind in ('shared_node', 'restarted')", "one")

	u.assay("export", "-o", "run.tar.gz")
	stored := u.output(exec.Command("tar", "-xzOf", filepath.Join(u.home, "run.tar.gz")))
	for _, secret := range []string{licenceKey, serverKey, os.Getenv("AWS_SECRET_ACCESS_KEY")} {
		if all := manifests + stored + run.printed(); strings.Contains(all, secret) || strings.Contains(all, base64.StdEncoding.EncodeToString([]byte(secret))) {
			t.Errorf("%s is in a manifest, the run or the output", secret)
		}
	}
}

func TestAFolderStoreSurvivesADrainAndCtrlC(t *testing.T) {
	u := newUser(t, "folder")
	u.store = filepath.Join(u.home, "it's $(HOME) $$")
	u.write(fmt.Sprintf(`matrix: serving: a: _sim
matrix: hardware: h: kubernetes: _here & _mounted & {mounts: %[1]q: hostPath: path: %[1]q}`, u.home))
	manifests := filepath.Join(u.home, "jobs.yaml")
	_ = os.WriteFile(manifests, []byte(u.output(u.command("plan", "e.cue", "--manifests"))), 0o644)
	u.kubectl("create", "--dry-run=server", "--validate=strict", "-f", manifests)

	run := u.start("--only", "noise")
	pod := run.midTrial("1-1").pod
	evict := exec.Command("kubectl", "create", "--raw", "/api/v1/namespaces/folder/pods/"+pod+"/eviction", "-f", "-")
	evict.Stdin = strings.NewReader(fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, pod))
	u.output(evict)

	run.midTrial("1-2")
	_ = run.Process.Signal(os.Interrupt)
	run.exits(130, "had its pod evicted", "cancelling 1 job", "--resume=")
	u.wantNothingLeft()

	u.start("--resume").exits(0)
	u.assay("audit")
	u.wantNothingLeft()
	u.want(countedTrials, `a,h,"[1,2,3]"`)
	u.want("select count(*) from trials where status = 'interrupted'", "2")
}

func TestPodsThatFailAreNamedWithTheirRemedy(t *testing.T) {
	u := newUser(t, "failures")
	const sim, shell = `_sim`, `{engine: "openai", command: ["sh", "-c", %q, "{port}"]}`
	cases := map[string]struct{ serving, hardware, want string }{
		"noimage":   {sim, `kubernetes: image: "127.0.0.1:1/none:1"`, "cannot pull its image 127.0.0.1:1/none:1.*connection refused.*correct kubernetes.image"},
		"badname":   {sim, `kubernetes: image: "No Such"`, "cannot pull its image No Such"},
		"nolibc":    {sim, `kubernetes: image: "localhost/bare:1"`, "cannot run assay in its image.*glibc"},
		"nonode":    {sim, `kubernetes: nodeSelector: pool: "none"`, "cannot be scheduled.*match Pod's node affinity/selector"},
		"nocards":   {fmt.Sprintf(shell, "true"), `count: 8`, "cannot be scheduled.*Insufficient nvidia.com/gpu"},
		"nosecret":  {sim, `kubernetes: secrets: ["absent"]`, `lacks a Secret.*"absent" not found`},
		"novolume":  {sim, `kubernetes: mounts: "/keys": secret: secretName: "absent"`, `lacks a volume.*"absent" not found`},
		"noaccount": {sim, `kubernetes: serviceAccount: "absent"`, `is allowed no pod.*"absent" not found`},
		"refused":   {sim, `kubernetes: pod: tolerationz: []`, "the job was refused.*tolerationz"},
		"small":     {sim, `kubernetes: memory: "12Mi"`, "ran out of memory on localhost; raise kubernetes.memory"},
		"greedy":    {fmt.Sprintf(shell, "exec dd if=/dev/zero of=/dev/null bs=1G"), `kubernetes: memory: "400Mi"`, "ran out of memory"},
		"messy": {
			fmt.Sprintf(shell, "dd if=/dev/zero of=/scratch/all bs=1M count=2; exec sleep 600"), `kubernetes: mounts: "/scratch": emptyDir: sizeLimit: "1Mi"`,
			"3 jobs in a row.*had its pod evicted from localhost: Usage of EmptyDir",
		},
	}
	text := `matrix: hardware: [_]: kubernetes: _here & _mounted & {node: "shared", patience: "5s"}
cells: [_]: C={skip: C.serving.name != C.hardware.name}
baseline: {serving: "small", hardware: "small"}
`
	for name, c := range cases {
		text += fmt.Sprintf("matrix: {serving: %[1]s: %s, hardware: %[1]s: %[3]s}\n", name, c.serving, c.hardware)
	}
	u.write(text)
	u.start("--only", "warm", "--jobs", "12").exits(1)
	u.wantNothingLeft()
	u.assay("audit")
	var checks []string
	for name, c := range cases {
		checks = append(checks, fmt.Sprintf("when '%s' then regexp_matches(error, $$%s$$, 's')", name, c.want))
	}
	u.want("select hardware, error from cells where not coalesce(case hardware "+strings.Join(checks, " ")+" end, false)", "")
	u.want("select count(*) from cells", fmt.Sprint(len(cases)))
}
