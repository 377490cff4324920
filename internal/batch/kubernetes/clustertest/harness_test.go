// Package clustertest runs the assay binary against a real Kubernetes and a real S3 server, which it starts. `make test-kubernetes` runs it.
package clustertest

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// clusterVariable is set by cluster.sh, to its folder.
const clusterVariable = "ASSAY_TEST_CLUSTER"

var wanted = flag.Bool("cluster", false, "start a cluster; needs root, ASSAY_KUBERNETES, ASSAY_S3 and ASSAY_BINARY")

func TestMain(m *testing.M) {
	if flag.Parse(); !*wanted || os.Getenv(clusterVariable) != "" {
		os.Exit(m.Run())
	}
	if err := runInCluster(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runInCluster starts this program again, inside the cluster's namespaces.
func runInCluster() error {
	if os.Getenv("ASSAY_KUBERNETES") == "" || os.Getenv("ASSAY_S3") == "" || os.Getenv("ASSAY_BINARY") == "" || os.Getuid() != 0 {
		return fmt.Errorf("-cluster: %s; .ci/run sets that up", flag.Lookup("cluster").Usage)
	}
	work, err := os.MkdirTemp("", "cluster")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	self, _ := os.Executable()
	cmd := exec.Command("unshare", append([]string{"--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc", "./cluster.sh", work, self}, os.Args[1:]...)...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdout, os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	err = cmd.Run()
	// Control groups belong to no namespace. Only empty ones can be removed.
	for _, pattern := range []string{"*/k8s.io/*", "*/k8s.io", "k8s.io/*", "k8s.io"} {
		groups, _ := filepath.Glob("/sys/fs/cgroup/" + pattern)
		for _, group := range groups {
			_ = syscall.Rmdir(group)
		}
	}
	return err
}

// user has a folder with an experiment, and a namespace.
type user struct {
	*testing.T
	home, namespace, store string
}

func newUser(t *testing.T, namespace string) *user {
	if os.Getenv(clusterVariable) == "" {
		t.Skip("needs a cluster; `make test-kubernetes` starts one")
	}
	t.Parallel()
	u := &user{T: t, home: t.TempDir(), namespace: namespace, store: "s3://runs/" + namespace}
	u.addNamespace(namespace)
	return u
}

func (u *user) addNamespace(name string) {
	u.kubectl("create", "namespace", name)
	u.await("a service account", func() bool { return u.kubectl("get", "serviceaccounts", "-o", "name", "-n", name) != "" })
}

// write takes the rest of an experiment. The cluster has no pod network, so pods use the node's.
func (u *user) write(text string) {
	text = fmt.Sprintf(`name: "pods"
slo: {e2e: "1h", percentile: 50}
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	hardware: [_]: {price: perHour: 1, kubernetes: {image: *"localhost/server:1" | _, pod: _pod}}
	workload: w: {synthetic: {input: 16, output: 128}, load: %d}
}
trial: {requests: 12, warmup: "0s", timeout: "1h"}
stages: noise: {repeats: 3, prompts: 0}
_here: namespace: %q
_pod: {hostNetwork: true, containers: [{name: "assay", env: [{name: "TEST_NAMESPACE", value: _here.namespace}]}]}
_sim: {engine: "sim", flags: {"--startup": "0s", "--cold-penalty": "0s"}}
// Most tests spare the time of copying the program.
_mounted: {program: %[3]q, mounts: %[3]q: hostPath: path: %[3]q}
%s`, streams, u.namespace, os.Getenv("ASSAY_BINARY"), text)
	if err := os.WriteFile(filepath.Join(u.home, "e.cue"), []byte(text), 0o644); err != nil {
		u.Fatal(err)
	}
}

func (u *user) output(cmd *exec.Cmd) string {
	u.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		u.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (u *user) kubectl(args ...string) string {
	u.Helper()
	return u.output(exec.Command("kubectl", append([]string{"--namespace", u.namespace}, args...)...))
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Getenv("ASSAY_BINARY"), args...)
	cmd.Dir = u.home
	return cmd
}

func (u *user) assay(args ...string) string {
	u.Helper()
	return u.output(u.command(append(args, "--store", u.store)...))
}

func (u *user) query(sql string) string {
	u.Helper()
	_, rows, _ := strings.Cut(u.assay("query", "--format", "csv", sql), "\n")
	return strings.ReplaceAll(rows, "\n", "; ")
}

func (u *user) want(sql, want string) {
	u.Helper()
	if got := u.query(sql); got != want {
		u.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (u *user) wantNothingLeft(namespaces ...string) {
	u.Helper()
	for _, namespace := range append(namespaces, u.namespace) {
		if left := u.kubectl("get", "jobs,pods,secrets", "-n", namespace, "-l", "assay/run", "-o", "name"); left != "" {
			u.Errorf("%s still has:\n%s", namespace, left)
		}
	}
}

func (u *user) await(what string, done func() bool) {
	u.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !done(); time.Sleep(250 * time.Millisecond) {
		if time.Now().After(deadline) {
			u.Fatalf("gave up waiting for %s\n%s", what, u.kubectl("describe", "jobs,pods"))
		}
	}
}

// started is an `assay run` that is going on.
type started struct {
	*user
	*exec.Cmd
	log   string
	ended chan struct{}
}

func (u *user) start(args ...string) *started {
	out, err := os.CreateTemp(u.TempDir(), "")
	if err != nil {
		u.Fatal(err)
	}
	defer out.Close()
	s := &started{u, u.command(append([]string{"run", "e.cue", "--store", u.store}, args...)...), out.Name(), make(chan struct{})}
	s.Stdout, s.Stderr, s.Env = out, out, append(os.Environ(), "SERVER_KEY="+serverKey, "UNRELATED=of-the-submitter")
	if err := s.Start(); err != nil {
		u.Fatal(err)
	}
	go func() { _ = s.Wait(); close(s.ended) }()
	u.Cleanup(func() {
		_ = s.Process.Kill()
		if <-s.ended; u.Failed() || testing.Verbose() {
			u.Logf("assay run %s:\n%s", args, s.printed())
		}
	})
	return s
}

func (s *started) printed() string {
	text, _ := os.ReadFile(s.log)
	return string(text)
}

func (s *started) over() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

func (s *started) exits(status int, parts ...string) {
	s.Helper()
	s.await("assay to end", s.over)
	if got := s.ProcessState.ExitCode(); got != status {
		s.Fatalf("exit status %d, want %d", got, status)
	}
	for _, part := range parts {
		if !strings.Contains(s.printed(), part) {
			s.Errorf("assay did not print %q", part)
		}
	}
}

// streams is the workload's load. Only a trial sends so many requests at once.
const streams = 3

var (
	simulatorPort = regexp.MustCompile(`\x00sim\x00.*--port[=\x00](\d+)`)
	fullLoad      = regexp.MustCompile(`(?m)^sim_requests_running\S* ` + strconv.Itoa(streams))
)

// simulator is a server in a pod, which shows in our /proc.
type simulator struct {
	pid              int
	pod, environment string
}

// midTrial finds the job of a ticket in a trial, once the run has had one, and freezes its server so that it stays there.
func (s *started) midTrial(ticket string) (found simulator) {
	s.Helper()
	s.await("a trial of job "+ticket, func() bool {
		if s.over() {
			s.Fatal("assay has ended")
		}
		// MinIO keeps an object in a folder of its name.
		store := strings.Replace(s.store, "s3:/", os.Getenv(clusterVariable)+"/s3", 1)
		if behind, _ := filepath.Glob(store + "/.jobs/*/*/*/journal/*trials*"); behind == nil {
			return false
		}
		sim, port := s.simulatorOf(ticket)
		reply, err := http.Get("http://127.0.0.1:" + port + "/metrics")
		if err != nil {
			return false
		}
		defer reply.Body.Close()
		metrics, _ := io.ReadAll(reply.Body)
		found = sim
		return fullLoad.Match(metrics) && syscall.Kill(sim.pid, syscall.SIGSTOP) == nil
	})
	return found
}

func (u *user) simulatorOf(ticket string) (sim simulator, port string) {
	pod := regexp.MustCompile(`ASSAY_POD=(assay-\w+-` + ticket + `-\w+)`)
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		command, _ := os.ReadFile(folder + "/cmdline")
		if match := simulatorPort.FindSubmatch(command); match != nil {
			env, _ := os.ReadFile(folder + "/environ")
			if name := pod.FindSubmatch(env); name != nil && strings.Contains(string(env), "TEST_NAMESPACE="+u.namespace+"\x00") {
				pid, _ := strconv.Atoi(filepath.Base(folder))
				return simulator{pid, string(name[1]), string(env)}, string(match[1])
			}
		}
	}
	return sim, "1"
}
