package pipeline

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"assay/artifacts"
	"assay/cue"
)

// TestMain doubles as the server that tests launch: "serve PORT [FLAG...]".
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	fmt.Println("started with", os.Args[3:], "and", os.Getenv("LICENCE"), os.Getenv("TEST_KEY"))
	fmt.Println("config: api_key=" + os.Getenv("UNDECLARED"))
	server := &fakeServer{}
	if os.Getenv("DIE") != "" {
		server.onRequest = func(n int64, _ http.ResponseWriter, _ *http.Request) bool {
			if n == 5 {
				fmt.Println("out of memory")
				os.Exit(9)
			}
			return false
		}
	}
	if mark := os.Getenv("DIE_ONCE"); mark != "" {
		server.onRequest = func(int64, http.ResponseWriter, *http.Request) bool {
			if os.Mkdir(mark, 0o777) == nil {
				os.Exit(9)
			}
			return false
		}
	}
	if os.Getenv("STUMBLE") != "" {
		server.onRequest = func(n int64, w http.ResponseWriter, _ *http.Request) bool {
			if n == 1 {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return n == 1
		}
	}
	fmt.Println(http.ListenAndServe("127.0.0.1:"+os.Args[2], server))
}

// fakeServer answers at once with as many tokens as were asked for. A word is a token.
type fakeServer struct {
	// requests counts all but probes, which ask for one token.
	requests atomic.Int64
	version  atomic.Int64
	// onRequest may answer in the server's place.
	onRequest func(n int64, w http.ResponseWriter, r *http.Request) bool
	noUsage   bool
}

func (s *fakeServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages  []struct{ Content string }
		Prompt    string
		MaxTokens int `json:"max_tokens"`
	}
	body, _ := io.ReadAll(r.Body)
	_ = json.Unmarshal(body, &request)
	switch r.URL.Path {
	case "/v1/models":
		fmt.Fprint(w, `{"data": [{"id": "example/m"}]}`)
		return
	case "/info":
		fmt.Fprintf(w, `{"version": "1.%d", "dtype": "bfloat16", "context": 100, "api_key": %q}`, s.version.Load(), os.Getenv("UNDECLARED"))
		return
	case "/tokenize":
		fmt.Fprintf(w, `{"count": %d}`, len(strings.Fields(request.Prompt)))
		return
	}
	if request.MaxTokens > 1 {
		if n := s.requests.Add(1); s.onRequest != nil && s.onRequest(n, w, r) {
			return
		}
	}
	usage := fmt.Sprintf(`, "usage": {"prompt_tokens": %d, "completion_tokens": %d}`, len(strings.Fields(request.Messages[0].Content)), request.MaxTokens)
	if s.noUsage {
		usage = ""
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\": [{\"delta\": {\"content\": %q}, \"finish_reason\": \"length\"}]%s}\n\ndata: [DONE]\n\n", strings.Repeat(" 7", request.MaxTokens), usage)
}

func (s *fakeServer) start(t *testing.T) string {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return server.URL
}

// The SLO is so loose that only the server's faults decide a verdict, however busy the machine.
const base = `
name: "test"
slo: {e2e: "1h", percentile: 50}
engines: fake: {
	facts: {
		version: {route: "/info", path: "version"}
		precision: {route: "/info", path: "dtype"}
		context_length: {route: "/info", path: "context"}
	}
	tokenize: {route: "/tokenize", field: "prompt", path: "count"}
}
matrix: {
	model: m: {repo: "example/m", revision: "v1"}
	precision: bf16: {}
	serving: [_]: engine: "fake"
	hardware: h: price: perHour: *3.6 | _
	workload: w: {synthetic: {input: *20 | _, output: 4}, load: 1, sweep: *[1, 2] | _}
}
trial: {requests: 4, warmup: "0s"}
_search: *false | bool
stages: sweep: search: _search == true
`

func attachedTo(name, url string) string {
	return fmt.Sprintf("matrix: serving: %s: url: %q\n", name, url)
}

func launched(name string) string {
	return fmt.Sprintf("matrix: serving: %s: command: [%q, \"serve\", \"{port}\"]\n", name, must(os.Executable()))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// lab is a folder with an experiment and a store.
type lab struct {
	*testing.T
	dir   string
	store *artifacts.Store
}

func newLab(t *testing.T) lab {
	// Characters that SQL and globs give a meaning to.
	dir := filepath.Join(t.TempDir(), "it's [a], b=c*")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	return lab{t, dir, must(artifacts.NewStore(filepath.Join(dir, "store")))}
}

func (l lab) write(name, text string) string {
	l.Helper()
	path := filepath.Join(l.dir, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		l.Fatal(err)
	}
	return path
}

func (l lab) experiment(extra string) *cue.Experiment {
	l.Helper()
	e, err := cue.Load(l.write("e.cue", base+extra))
	if err != nil {
		l.Fatal(err)
	}
	return e
}

func (l lab) opened(run *artifacts.Run, err error) *artifacts.Run {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
	l.Cleanup(run.Close)
	return run
}

func (l lab) run(extra string, o Options) *artifacts.Run {
	l.Helper()
	return l.opened(Run(l.Context(), l.store, l.experiment(extra), o))
}

func only(stages ...string) Options { return Options{Only: stages} }

// want compares a query's rows with text: values apart by spaces, rows by semicolons.
func (l lab) want(run *artifacts.Run, sql, want string) {
	l.Helper()
	table, err := run.Query(l.Context(), sql)
	if err != nil {
		l.Fatal(err)
	}
	var rows []string
	for _, row := range table.Rows {
		rows = append(rows, strings.TrimSpace(fmt.Sprintln(row...)))
	}
	if got := strings.Join(rows, "; "); got != want {
		l.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (l lab) wantError(err error, parts ...string) {
	l.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			l.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func (l lab) git(dir string, args ...string) string {
	l.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		l.Skip("needs git")
	}
	cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"}, args...)...)
	cmd.Dir = filepath.Join(l.dir, dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		l.Fatalf("git %v: %s", args, out)
	}
	return strings.TrimSpace(string(out))
}
