package enginetest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"assay/cue"
	"assay/internal/deploy"
	"assay/internal/deploy/endpoint"
	"assay/internal/deploy/process"
	"assay/internal/lib/secret"
	"assay/internal/lib/testenv"
	"assay/internal/spec"
)

var routers = []string{"vllm-router", "sglang-router"}

func needRouters(t *testing.T) {
	t.Helper()
	t.Setenv("PATH", os.Getenv("PATH")+":"+testenv.Need(t, "ASSAY_ROUTERS", "the folder that holds vllm-router and sglang-router"))
}

// startRouter launches the router of a serving entry in front of servers that are already up.
func startRouter(t *testing.T, serving string, backends ...spec.Backend) (*endpoint.Endpoint, *spec.Router) {
	t.Helper()
	e, err := load(t, "matrix: precision: p: {}\nmatrix: serving: s: {"+serving+"}")
	ports, portsErr := process.ReservePorts("127.0.0.1")
	if err != nil || portsErr != nil {
		t.Fatal(err, portsErr)
	}
	t.Cleanup(ports.Release)
	cell := spec.Open(e).Cells[0]
	command, env := cell.RouterFor(backends).Launch()
	for i := range command {
		command[i] = strings.NewReplacer("{port}", strconv.Itoa(ports.Main), "{port2}", strconv.Itoa(ports.Side)).Replace(command[i])
	}
	var log bytes.Buffer
	p, err := process.Start(process.Spec{Args: command, Env: env, Log: &log})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	at, _ := endpoint.New("http://127.0.0.1:"+strconv.Itoa(ports.Main), nil, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if _, err := process.WaitReady(ctx, p, func(ctx context.Context) error {
		if reply, err := at.Get(ctx, cell.Router.Ready.Route); int(gjson.GetBytes(reply, cell.Router.Ready.Servers).Int()) != len(backends) {
			return fmt.Errorf("it answers %s (%w)", reply, err)
		}
		return nil
	}); err != nil {
		p.Stop()
		t.Fatalf("%v\n%s", err, &log)
	}
	return at, cell.Router
}

// recording is a server that hands over the body of each POST, and answers it with a status.
func recording(t *testing.T, role string, status int) (spec.Backend, chan object) {
	bodies := make(chan object, 100)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body object
		w.Header().Set("Content-Type", "application/json")
		// vllm-router's usual policy first has each prompt rendered.
		if json.NewDecoder(r.Body).Decode(&body) == nil && !strings.HasSuffix(r.URL.Path, "/render") {
			bodies <- body
			w.WriteHeader(status)
		}
		fmt.Fprint(w, `{"kv_transfer_params": {"remote_engine_id": "p"}}`)
	}))
	t.Cleanup(server.Close)
	return spec.Backend{Role: role, URL: server.URL, SidePort: 4321}, bodies
}

var hello = []object{{"role": "user", "content": "hello"}}

// engineFields has a valid value for each field that an entry says is kept, and for those that assay relies on.
var engineFields = object{
	"cache_salt": "s", "cache_prompt": false, "prompt_logprobs": 1, "ignore_eos": true,
	"chat_template_kwargs": object{"a": 1}, "frequency_penalty": 0.5, "logit_bias": object{"1": 1}, "min_p": 0.5, "min_tokens": 1, "presence_penalty": 0.5,
	"reasoning_effort": "low", "repetition_penalty": 1.5, "response_format": object{"type": "json_object"}, "seed": 1, "stop": []string{"x"},
	"stop_token_ids": []int{1}, "stream_options": object{"include_usage": true}, "temperature": 0.5, "top_k": 3, "top_p": 0.5,
	"reasoning": object{"effort": "low"}, "store": false, "dimensions": 8, "encoding_format": "float", "user": "u",
}

func TestRealRoutersPassOnWhatTheirEntriesSay(t *testing.T) {
	needRouters(t)
	for _, name := range routers {
		backend, bodies := recording(t, spec.Replica, http.StatusOK)
		at, entry := startRouter(t, fmt.Sprintf(`engine: "vllm", router: name: %q`, name), backend)
		for api, body := range map[string]object{"chat": {"messages": hello}, "completions": {"prompt": "a"}, "responses": {"input": "a"}, "embeddings": {"input": "a"}, "messages": {"messages": hello}} {
			fields := append([]string{"cache_salt", "cache_prompt", "prompt_logprobs", "ignore_eos"}, entry.Keeps[api]...)
			body["model"], body["stream"] = "m", api == "chat"
			for _, field := range fields {
				body[field] = engineFields[field]
			}
			_, err := at.Post(t.Context(), "/v1/"+strings.Replace(api, "chat", "chat/completions", 1), body)
			if lacks := slices.Contains(entry.Lacks, api); lacks != (err != nil) {
				t.Errorf("%s, %s: %v", name, api, err)
			}
			if err != nil {
				continue
			}
			got := <-bodies
			for _, field := range fields {
				if _, passed := got[field]; passed == entry.Drops(api, field) {
					t.Errorf("%s, %s: %s passed: %v", name, api, field, passed)
				}
			}
		}
	}
}

// Twenty failures in a row would open either's circuit breaker.
func TestRealRoutersHideNoFailure(t *testing.T) {
	needRouters(t)
	for _, name := range routers {
		backend, bodies := recording(t, spec.Replica, http.StatusInternalServerError)
		at, _ := startRouter(t, fmt.Sprintf(`engine: "vllm", router: name: %q`, name), backend)
		for range 20 {
			if _, err := at.Post(t.Context(), "/v1/chat/completions", object{"model": "m", "messages": hello}); endpoint.Status(err) != http.StatusInternalServerError {
				t.Fatalf("%s: %v", name, err)
			}
		}
		if len(bodies) != 20 {
			t.Errorf("%s made %d requests of 20", name, len(bodies))
		}
	}
}

func TestRealRoutersTakeRoles(t *testing.T) {
	needRouters(t)
	for engine, handed := range map[string]string{"vllm": "remote_engine_id:p", "sglang": "bootstrap_port:4321"} {
		prefill, prefilled := recording(t, spec.Prefill, http.StatusOK)
		decode, decoded := recording(t, spec.Decode, http.StatusOK)
		at, _ := startRouter(t, fmt.Sprintf(`engine: %q, roles: {prefill: {}, decode: {}}, router: name: "%[1]s-router"`, engine), prefill, decode)
		if _, err := at.Post(t.Context(), "/v1/chat/completions", object{"model": "m", "messages": hello, "cache_salt": "s"}); err != nil {
			t.Fatal(engine, err)
		}
		first, second := <-prefilled, <-decoded
		if !strings.Contains(fmt.Sprint(second), handed) || first["messages"] == nil || (first["cache_salt"] != nil) != (engine == "vllm") {
			t.Errorf("%s: prefill got %v, and decode %v", engine, slices.Sorted(maps.Keys(first)), second)
		}
	}
}

// twoTurns is a session of 270 tokens and then 270 + 2 + 28. Its first two blocks of 128 are what a cache can hold.
func twoTurns(t *testing.T) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "session.json")
	trace := `{"block_size": 128, "hash_id_scope": "local", "requests": [
		{"t": 0, "in": 270, "out": 2, "hash_ids": [1, 2], "api_time": 1}, {"t": 2, "in": 300, "out": 2, "hash_ids": [1, 2]}]}`
	if err := os.WriteFile(file, []byte(trace), 0o644); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("matrix: workload: w: {trace: %q, think: \"1ms\", load: 1}\ntrial: requests: 4\n", file)
}

const twoTurnsShare = 256.0 / 570

// wantCached holds each cell's share against the arithmetic. Taken in turn, a session's second request goes to the other server,
// which has at most the chat template's opening, of some 25 tokens a request.
func (r *result) wantCached(affine, inTurn string) {
	r.Helper()
	const query = "select sum(coalesce(cached_tokens, 0)) / sum(input_tokens) from requests join cells using (cell) where outcome = 'ok' and serving = '%s'"
	on, off := r.number(fmt.Sprintf(query, affine)), r.number(fmt.Sprintf(query, inTurn))
	if r.Logf("%s: %.3f was cached, and %s: %.3f", affine, on, inTurn, off); !(on > twoTurnsShare-0.01 && on < twoTurnsShare+0.07 && off < 0.11) {
		r.Errorf("want %.3f with affinity, and next to nothing without", twoTurnsShare)
	}
}

const inTurn = `flags: "--policy": "round_robin"`

func TestRealRoutersKeepSessionsOnOneLlamaServer(t *testing.T) {
	needRouters(t)
	e, err := loadWhole(t, useReal(t, "ASSAY_LLAMACPP", "llama-server")+twoTurns(t)+`
name: "routed"
slo: {e2e: "10m", percentile: 50}
trial: {warmup: "0s", timeout: "10m"}
matrix: {model: m: {repo: "smol", revision: "v1"}, precision: q8_0: {}, hardware: h: {}}
matrix: serving: [_]: {engine: "llamacpp", replicas: 2, flags: {"--ctx-size": 512, "--parallel": 1, "--threads": 1}}
matrix: serving: {for r in ["vllm-router", "sglang-router"] {
	"\(r)-affine": router: {name: r, affinity: true}
	"\(r)-inTurn": router: {name: r, `+inTurn+`}
}}`)
	if err != nil {
		t.Fatal(err)
	}
	r, err := tryExperiment(t, e, "warm")
	if err != nil {
		t.Fatal(err)
	}
	r.want("select distinct status, error from cells", "ok <nil>")
	r.want("select distinct outcome, output_tokens from requests", "ok 2")
	r.want("select count(*) from facts where fact like 'replica-_' and contains(observed, 'q8_0')", "8")
	for _, name := range routers {
		r.wantCached(name+"-affine", name+"-inTurn")
	}
	// Each of the two gives the two tokens of two requests.
	r.want(`select distinct device, max(value) - min(value) from telemetry where metric = 'output_tokens' and contains(cell, 'inTurn') group by cell, trial, device order by 1`,
		"replica-1 4", "replica-2 4")
}

type discarded struct{ io.Writer }

func (discarded) Close() error { return nil }

// A launch takes a minute, so assay's launcher starts one deployment, and the runs attach to its parts.
func TestRealVLLMBehindRouters(t *testing.T) {
	vllmOnCPU.need(t)
	needRouters(t)
	d := launchDeployment(t, loadSmol(t, vllmOnCPU.launched()+twoTurns(t)+`matrix: serving: s: {replicas: 2, router: {name: "vllm-router", `+inTurn+`}}`))
	a, b := d.Servers()[0].URL(""), d.Servers()[1].URL("")
	backends := []spec.Backend{{Role: spec.Replica, URL: a}, {Role: spec.Replica, URL: b}}
	affine, _ := startRouter(t, `engine: "vllm", router: {name: "sglang-router", affinity: true}`, backends...)
	r := measureSmol(t, twoTurns(t)+fmt.Sprintf(`matrix: serving: {
		[_]: engine: "vllm"
		affine: {url: %q, replicaUrls: [%q, %q], router: {name: "sglang-router", affinity: true}}
		inTurn: {url: %q, replicaUrls: [%[2]q, %[3]q], router: name: "vllm-router"}
		bare: url: %[4]q
	}`, affine.URL(""), a, b, d.Entrances()[0].URL("")), "warm")
	r.want("select distinct status, error from cells", "ok <nil>")
	r.wantCached("affine", "inTurn")
	// The second play repeats the first but for its salt, which this router drops. Only a mark in its text can have kept it out of the cache.
	r.want("select cached_tokens from requests where contains(cell, 'affine') and cached_tokens > 0", "256", "256")
	r.want(`select serving, sum(rise) from (select cell, max(value) - min(value) as rise from telemetry where metric = 'served_requests' group by cell, trial, device)
		join cells using (cell) group by 1 order by 1`, "affine 4", "inTurn 4")
	r.want("select serving, contains(text, 'replicaUrls') from caveats join cells using (cell) where kind = 'behind_router'", "bare true")
	// Its list of servers gave this router away. So does its page of metrics, which is all that a load balancer has.
	if sign := d.Entrances()[0].SeveralServers(t.Context(), "/metrics"); sign == "" || d.Servers()[0].SeveralServers(t.Context(), "/metrics") != "" {
		t.Errorf("the router's metrics show %q, and a server's must show nothing", sign)
	}
}

func launchDeployment(t *testing.T, loaded *cue.Experiment) *deploy.Deployment {
	t.Helper()
	e, secrets := spec.Open(loaded), &secret.Set{}
	logs := deploy.NewLogs(secrets, func() (io.WriteCloser, error) { return discarded{io.Discard}, nil })
	site := &deploy.Site{Experiment: e, Secrets: secrets, Doing: func(string) {}, Say: func(string) {}, EarlierCards: func(context.Context) ([]string, error) { return nil, nil }}
	d, err := deploy.For(e.Cells[0]).Launch(t.Context(), e.Cells[0], site, logs)
	if err != nil {
		t.Fatalf("%v\n%s", err, logs.Close())
	}
	t.Cleanup(d.Stop)
	return d
}
