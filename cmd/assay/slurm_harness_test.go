package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// The test binary doubles as a server that jobs launch, and that hands each request to the test: "relay PORT URL".
func init() {
	if len(os.Args) == 4 && os.Args[1] == "relay" {
		to, _ := url.Parse(os.Args[3])
		fmt.Println("relaying with", os.Getenv("LICENCE_KEY"))
		fmt.Println(http.ListenAndServe("127.0.0.1:"+os.Args[2], httputil.NewSingleHostReverseProxy(to)))
		os.Exit(1)
	}
}

// turnstile answers six requests, which is a trial and a half, and holds the rest until it is opened.
type turnstile struct {
	passed, held atomic.Int64
	opened       chan struct{}
	open         func()
}

func (s *turnstile) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages  []struct{ Content string }
		MaxTokens int `json:"max_tokens"`
	}
	if body, _ := io.ReadAll(r.Body); json.Unmarshal(body, &request) != nil || request.Messages == nil {
		fmt.Fprint(w, `{"data": [{"id": "example/m"}]}`)
		return
	}
	if request.MaxTokens > 1 && s.passed.Add(1) > 6 {
		s.held.Add(1)
		select {
		case <-s.opened:
		case <-r.Context().Done():
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, `data: {"choices": [{"delta": {"content": %q}, "finish_reason": "length"}], "usage": {"prompt_tokens": %d, "completion_tokens": %d}}`+"\n\ndata: [DONE]\n\n",
		strings.Repeat(" 7", request.MaxTokens), len(strings.Fields(request.Messages[0].Content)), request.MaxTokens)
}

// login is a user's folder on the cluster's login node.
type login struct {
	*testCluster
	home  string
	store string
}

func (c *testCluster) login(experiment string) *login {
	l := &login{testCluster: c, home: c.TempDir(), store: "store"}
	l.write(filepath.Join(l.home, "e.cue"), experiment)
	return l
}

// heldExperiment has one cell of three trials, with four requests each, whose server is behind a turnstile.
func (c *testCluster) heldExperiment(slurm string) (*login, *turnstile) {
	s := &turnstile{opened: make(chan struct{})}
	s.open = sync.OnceFunc(func() { close(s.opened) })
	server := httptest.NewServer(s)
	c.Cleanup(func() { s.open(); server.Close() })
	self, _ := os.Executable()
	return c.login(fmt.Sprintf(`name: "held"
slo: {e2e: "1h", percentile: 50}
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: s: {engine: "openai", command: [%q, "relay", "{port}", %q], env: LICENCE_KEY: "hunter2-hunter2"}
	hardware: h: {price: perHour: 1, slurm: %s}
	workload: w: {synthetic: {input: 16, output: 4}, load: 1}
}
trial: {requests: 4, warmup: "0s", timeout: "1h"}
stages: noise: {repeats: 3, prompts: 0}`, self, server.URL, slurm)), s
}

// started is an `assay run` that is going on.
type started struct {
	*login
	*exec.Cmd
	log   string
	ended chan struct{}
}

func (l *login) command(args ...string) *exec.Cmd {
	cmd := exec.Command("assay", append(args, "--store", l.store)...)
	cmd.Dir, cmd.Env = l.home, l.env
	return cmd
}

func (l *login) start(args ...string) *started {
	out, err := os.CreateTemp(l.TempDir(), "")
	s := &started{l, l.command(append([]string{"run", "e.cue"}, args...)...), out.Name(), make(chan struct{})}
	defer out.Close()
	if s.Stdout, s.Stderr = out, out; err != nil || s.Start() != nil {
		l.Fatal("cannot start assay", err)
	}
	go func() { _ = s.Wait(); close(s.ended) }()
	l.Cleanup(func() {
		_ = s.Process.Kill()
		if <-s.ended; l.Failed() {
			l.Logf("assay %s:\n%s", args, s.printed())
		}
	})
	return s
}

func (s *started) printed() string { return read(s.T, s.log) }

func (s *started) over() bool {
	select {
	case <-s.ended:
		return true
	default:
		return false
	}
}

// midTrial waits until the turnstile has held so many requests.
func (s *started) midTrial(server *turnstile, held int64) {
	s.Helper()
	s.await("a trial in flight", func() bool { return server.held.Load() >= held || s.over() })
	if s.over() {
		s.Fatal("assay has ended")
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

func (l *login) query(sql string) string {
	l.Helper()
	out, err := l.command("query", "--format", "csv", sql).CombinedOutput()
	if err != nil {
		l.Fatalf("%s: %s", sql, out)
	}
	_, rows, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return strings.ReplaceAll(rows, "\n", "; ")
}

func (l *login) want(sql, want string) {
	l.Helper()
	if got := l.query(sql); got != want {
		l.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (l *login) audit() {
	l.Helper()
	if out, err := l.command("audit").CombinedOutput(); err != nil {
		l.Errorf("audit: %v\n%s", err, out)
	}
}

// files has the text of each file in the store, by path.
func (l *login) files() map[string]string {
	texts := map[string]string{}
	_ = filepath.WalkDir(filepath.Join(l.home, l.store), func(path string, _ os.DirEntry, _ error) error {
		if text, err := os.ReadFile(path); err == nil {
			texts[path] = string(text)
		}
		return nil
	})
	return texts
}

// hurry shortens the wait that Slurm imposes on a job that it has queued again. A node refuses one that returns in the second that it left.
func (c *testCluster) hurry(id string) {
	c.await("the job to be queued again", func() bool { return c.slurm("squeue", "--noheader", "--jobs="+id, "--format=%T") == "PENDING" })
	c.slurm("scontrol", "update", "JobId="+id, "StartTime=now+2")
}
