package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"assay/internal/lib/testenv"
)

// counting is a server that keeps its own account of what it is sent. It never notices a client that hangs up.
type counting struct {
	// takes is the most requests that it serves at once, or 0. It refuses any more, and asks for a rest of retryAfter.
	takes      int
	retryAfter time.Duration
	// tokens, if set, ends each reply after so many.
	tokens int

	mu         sync.Mutex
	open, most int
	refusals   []time.Time
	arrivals   []time.Time
}

func (c *counting) start(t *testing.T) string {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"data": [{"id": "text-embed"}, {"id": "first"}, {"id": "second"}]}`)
	})
	mux.HandleFunc("POST /v1/chat/completions", c.chat)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func (c *counting) admit() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.arrivals = append(c.arrivals, time.Now()); c.takes > 0 && c.open >= c.takes {
		c.refusals = append(c.refusals, time.Now())
		return false
	}
	c.open++
	c.most = max(c.most, c.open)
	return true
}

func (c *counting) chat(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Messages  []struct{ Content string }
		MaxTokens int `json:"max_tokens"`
	}
	_ = json.NewDecoder(r.Body).Decode(&body)
	if !c.admit() {
		w.Header().Set("Retry-After", fmt.Sprint(c.retryAfter.Seconds()))
		http.Error(w, "busy", http.StatusTooManyRequests)
		return
	}
	time.Sleep(50 * time.Millisecond)
	c.mu.Lock()
	c.open--
	c.mu.Unlock()
	tokens, finish := body.MaxTokens, "length"
	if c.tokens > 0 && c.tokens < tokens {
		tokens, finish = c.tokens, "stop"
	}
	fmt.Fprintf(w, `data: {"choices": [{"delta": {"content": %q}, "finish_reason": %q}], "usage": {"prompt_tokens": %d, "completion_tokens": %d}}`+"\n\ndata: [DONE]\n\n",
		strings.Repeat(" a", tokens), finish, len(strings.Fields(body.Messages[0].Content)), tokens)
}

// shell runs commands in an empty folder of its own.
type shell struct {
	*testing.T
	dir string
}

func newShell(t *testing.T) shell { return shell{t, t.TempDir()} }

// assay requires the status, and that what is printed matches the pattern, in which a space is any white space. It returns standard output.
func (s shell) assay(status int, pattern string, args ...string) string {
	s.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.Command("assay", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, &stdout, &stderr
	_ = cmd.Run()
	printed := stderr.String() + stdout.String()
	if cmd.ProcessState.ExitCode() != status || !regexp.MustCompile("(?s)"+strings.ReplaceAll(pattern, " ", `\s+`)).MatchString(printed) {
		s.Fatalf("assay %s: want status %d and %q, got %d:\n%s", strings.Join(args, " "), status, pattern, cmd.ProcessState.ExitCode(), printed)
	}
	if strings.Contains(printed, "hunter22") {
		s.Errorf("assay %s printed the password:\n%s", args[0], printed)
	}
	return stdout.String()
}

// quickly ends long before its time, since a small highest load is soon reached.
var quickly = []string{"--e2e", "1h", "--input", "32", "--output", "8", "--for", "45s"}

func TestTryStoresAnOrdinaryRun(t *testing.T) {
	t.Parallel()
	server, s := &counting{tokens: 2}, newShell(t)
	url := strings.Replace(server.start(t), "//", "//me:hunter22@", 1) + "/v1/chat/completions"
	printed := s.assay(0, `model first; choose another.*5 streams, the most allowed`, append([]string{"try", url, "--max-load", "5", "--price", "3.6", "--format", "json"}, quickly...)...)
	if server.most != 5 {
		t.Errorf("the server had %d requests at once, want 5", server.most)
	}
	var rows []struct {
		Cost float64 `json:"cost_per_request"`
	}
	// Five streams of 50 ms cannot make more than 100 requests a second, at 0.001 a second.
	if err := json.Unmarshal([]byte(printed), &rows); err != nil || len(rows) != 1 || rows[0].Cost < 1e-5 {
		t.Errorf("want one row that costs at least 1e-5, got %v:\n%s", err, printed)
	}
	s.assay(0, `complete.*25 % of the output tokens`, "show")
	s.assay(0, `passed the audit.*replayed: the stages ask for`, "audit", "latest")
	s.assay(0, `secrets were taken out`, "init", "--from", "latest")
	s.assay(2, `already there`, "init", "--from", "latest")
	for _, path := range filesUnder(s.dir) {
		if content, _ := os.ReadFile(path); bytes.Contains(content, []byte("hunter22")) {
			t.Errorf("%s holds the password", path)
		}
	}
}

func TestTryBacksOff(t *testing.T) {
	t.Parallel()
	server, s := &counting{takes: 3, retryAfter: 4 * time.Second}, newShell(t)
	s.assay(0, `at 3 streams.*taken off at 4 streams, where a request failed as rejected: HTTP 429`, append([]string{"try", server.start(t)}, quickly...)...)
	// Four streams are refused once. The other three may each have sent one more before that was read.
	if n := len(server.refusals); n < 1 || n > 4 {
		t.Fatalf("%d requests were refused", n)
	}
	inRest := 0
	for _, at := range server.arrivals {
		if since := at.Sub(server.refusals[0]); since > 0 && since < server.retryAfter {
			inRest++
		}
	}
	if inRest > 3 {
		t.Errorf("%d requests came in the rest that the server asked for", inRest)
	}
	s.assay(0, `passed the audit`, "audit", "latest")
}

func TestTryGoesOnAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	server, s := &counting{}, newShell(t)
	var stderr bytes.Buffer
	cmd := exec.Command("assay", append([]string{"try", server.start(t), "--max-load", "2"}, quickly...)...)
	cmd.Dir, cmd.Stderr = s.dir, &stderr
	startUntil(t, cmd, func() bool {
		server.mu.Lock()
		defer server.mu.Unlock()
		return server.most == 2
	})
	_ = cmd.Process.Signal(os.Interrupt)
	_ = cmd.Wait()
	next := regexp.MustCompile(`(?m)^  assay (.*)$`).FindAllStringSubmatch(stderr.String(), -1)
	if cmd.ProcessState.ExitCode() != exitInterrupted || len(next) != 2 {
		t.Fatalf("status %d:\n%s", cmd.ProcessState.ExitCode(), &stderr)
	}
	s.assay(0, `wrote`, strings.Fields(next[0][1])...)
	s.assay(0, `at 2 streams`, strings.Fields(next[1][1])...)
	s.assay(0, `passed the audit`, "audit", "latest")
}

func TestTryExplainsAServerThatItCannotMeasure(t *testing.T) {
	t.Parallel()
	answering := func(models, others int) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			status := others
			if r.URL.Path == "/v1/models" {
				status = models
			}
			if status == 0 {
				// The server sees the client go only once the body has been read.
				_ = json.NewDecoder(r.Body).Decode(new(any))
				<-r.Context().Done()
				return
			}
			w.WriteHeader(status)
			fmt.Fprint(w, `{"data": [{"id": "m"}]}`)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	gone := httptest.NewServer(nil)
	gone.Close()
	s := newShell(t)
	s.assay(2, `is it running at that URL`, "try", strings.Replace(gone.URL, "http://", "me:hunter22@", 1))
	s.assay(2, `not the URL of an HTTP server`, "try", strings.Replace(gone.URL, "http://", "ftp://me:hunter22@", 1))
	s.assay(2, `401 Unauthorized; name the variable`, "try", answering(401, 401))
	s.assay(2, `speak OpenAI's protocol`, "try", answering(404, 404))
	s.assay(2, `loading or overloaded`, "try", answering(503, 503))
	s.assay(2, `did not list its models within 1s`, "try", answering(0, 0), "--for", "1s")
	s.assay(2, `does not list "other"; it has m`, "try", answering(200, 404), "--model", "other")
	for flags, want := range map[string]string{
		"--e2e 5": "missing unit", "--e2e 0s": "longer than zero", "--ttft -1s": "longer than zero", "--price NaN": "above zero", "--price 0": "above zero",
		"--price Inf": "above zero", "--output 0": "from 1", "--max-load -1": "from 1", "--for 0s": "at least 1s", "--tpot 1s --output 1": "at least 2",
		"--workload none.csv": "none.csv", "--workload none.csv --input 3": "do not go together", "--api-key-env NOT_SET": "variable that is set",
	} {
		s.assay(2, want, append([]string{"try", gone.URL}, strings.Fields(flags)...)...)
	}
	if left := filesUnder(s.dir); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	s.assay(1, `does not seem to take chat requests`, "try", answering(200, 404))
	s.assay(1, `had not answered a first small request`, "try", answering(200, 0), "--for", "4s")
}

func TestTryOnLlamaServer(t *testing.T) {
	programs := testenv.Need(t, "ASSAY_LLAMACPP", "the folder that holds llama-server")
	models := testenv.Need(t, "ASSAY_MODELS", "the folder of models that experiments/llamacpp/prepare.sh makes")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	server := exec.Command(filepath.Join(programs, "llama-server"), "--host", "127.0.0.1", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port),
		"--model", filepath.Join(models, "smol-q8_0.gguf"), "--ctx-size", "512", "--parallel", "2", "--threads", "1")
	startUntil(t, server, func() bool {
		reply, err := http.Get("http://" + free.Addr().String() + "/health")
		return err == nil && reply.Body.Close() == nil && reply.StatusCode == http.StatusOK
	})
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	s := newShell(t)
	s.assay(0, `llamacpp b\d+`, "try", free.Addr().String(), "--e2e", "1h", "--input", "40", "--output", "4", "--max-load", "2", "--for", "30s")
	s.assay(0, `^outcome,output_tokens\nok,4\n$`, "query", "--format", "csv", "select distinct outcome, output_tokens from requests where outcome != 'cancelled'")
	s.assay(0, `q8_0`, "query", "select lower(observed) from facts where fact = 'precision'")
}
