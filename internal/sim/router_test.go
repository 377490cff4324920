package sim

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
)

func configureRouter(flags string) (c RouterConfig) {
	set := pflag.NewFlagSet("router", pflag.PanicOnError)
	c.Flags(set)
	_ = set.Parse(strings.Fields(flags))
	return c
}

// A cluster is simulators by their hosts' names, with no sockets between them and a router.
type cluster map[string]http.Handler

func (c cluster) RoundTrip(r *http.Request) (*http.Response, error) {
	if c[r.URL.Host] == nil {
		return nil, errors.New("no such host")
	}
	reply := httptest.NewRecorder()
	c[r.URL.Host].ServeHTTP(reply, r)
	return reply.Result(), nil
}

// routed has each host's simulator take the flags that follow its name.
func routed(t *testing.T, flags string, hosts map[string]string, test func(*testing.T, bench, cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := cluster{}
		for host, own := range hosts {
			var err error
			if c[host], err = Handler(t.Context(), configure(round+"--startup=0 "+own)); err != nil {
				t.Fatal(err)
			}
		}
		test(t, bench{newRouter(configureRouter(flags), c).handler()}, c)
	})
}

func prompted(tokens, output int) string {
	return fmt.Sprintf(`{"prompt":%q,"max_tokens":%d}`, words(tokens), output)
}

// counters are a server's requests, and its input, cached and output tokens.
func (c cluster) counters(t *testing.T, host string) string {
	var values []string
	for line := range strings.Lines(bench{c[host]}.call(t.Context(), "GET /metrics", "").Body.String()) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if strings.HasSuffix(name, "_total") && name != "sim_preemptions_total" {
			values = append(values, value)
		}
	}
	return strings.Join(values, " ")
}

func TestPolicies(t *testing.T) {
	// The first request stays open, on a.
	for policy, want := range map[string]string{roundRobin: "bcabca", fewestOpen: "bcbcbc", bySession: "bcbcbc"} {
		routed(t, "--replicas=http://a,http://b,http://c --policy="+policy, map[string]string{"a": "", "b": "", "c": ""}, func(t *testing.T, b bench, _ cluster) {
			var long sync.WaitGroup
			defer long.Wait()
			long.Go(func() { b.call(t.Context(), textRoute, prompted(1, 1000)) })
			synctest.Wait()
			var got string
			for range 6 {
				got += strings.TrimPrefix(b.call(t.Context(), textRoute, prompted(1, 1)).Header().Get(replicaHeader), "http://")
			}
			equal(t, policy, got, want)
		})
	}
}

func TestSessionsStayPutAndAreSpread(t *testing.T) {
	p, counts := newPool(bySession, []string{"http://a", "http://b", "http://c", "http://d"}), map[string]int{}
	for session := range 4000 {
		first, _ := p.take(fmt.Sprint(session))
		again, _ := p.take(fmt.Sprint(session))
		equal(t, "server", again, first)
		counts[first.Host]++
	}
	for _, host := range []string{"a", "b", "c", "d"} {
		// Four deviations of a binomial count.
		if n := counts[host]; n < 890 || n > 1110 {
			t.Errorf("%s has %d of 4000 sessions", host, n)
		}
	}
}

const pair = "--prefill=http://p --decode=http://d"

var pairHosts = map[string]string{"p": "--role=prefill", "d": "--role=decode --transfer-cost=50us"}

func TestAPairPaysForPrefillThenTransferThenDecoding(t *testing.T) {
	routed(t, pair, pairHosts, func(t *testing.T, b bench, c cluster) {
		const step, perToken, transfer, decoding = 10 * ms, 100 * time.Microsecond, 50 * time.Microsecond, 4 * 11 * ms
		r := b.call(t.Context(), textRoute, prompted(100, 5))
		equal(t, "time", time.Since(r.start), step+100*perToken+100*transfer+step+perToken+decoding)
		equal(t, "usage", r.get("usage.[prompt_tokens,completion_tokens,prompt_tokens_details.cached_tokens]"), "[100,5,0]")
		equal(t, "answered by", r.Header().Get(replicaHeader), "http://d")

		// Both now have six pages of it.
		r = b.call(t.Context(), textRoute, prompted(100, 5))
		equal(t, "time again", time.Since(r.start), step+4*perToken+4*transfer+step+perToken+decoding)
		equal(t, "cached", r.get("usage.prompt_tokens_details.cached_tokens"), "96")
		equal(t, "prefill", c.counters(t, "p"), "2 200 96 2")
		equal(t, "decode", c.counters(t, "d"), "2 200 96 10")

		// What was cached is the prefill server's to say, since that is where it saves work.
		bench{c["p"]}.call(t.Context(), "POST /reset_prefix_cache", "")
		equal(t, "cached after a reset", b.call(t.Context(), textRoute, prompted(100, 5)).get("usage.prompt_tokens_details.cached_tokens"), "0")
	})
}

func TestTransfersTakeTurns(t *testing.T) {
	s := newScheduler(configure(round + "--role=decode --transfer-cost=1ms"))
	first, second := job("a", 0, 100, 1), job("b", 0, 50, 1)
	first.prefilled, second.prefilled = true, true
	s.submit(first, second)
	equal(t, "arrivals", fmt.Sprint(first.arrived, second.arrived), "100ms 150ms")
}

func TestAPairServesEveryRoute(t *testing.T) {
	routed(t, pair, pairHosts, func(t *testing.T, b bench, c cluster) {
		const messages = `"messages":[{"role":"user","content":"hi"}]`
		equal(t, "chat", b.call(t.Context(), chatRoute, `{"max_tokens":3,"stream":true,`+messages+`}`).events(t).Get("#").Int(), 5)
		equal(t, "messages", b.call(t.Context(), "POST /v1/messages", `{"max_tokens":3,`+messages+`}`).get("usage.output_tokens"), "3")
		equal(t, "responses", b.call(t.Context(), "POST /v1/responses", `{"max_output_tokens":3,"input":"hi"}`).get("usage.output_tokens"), "3")
		equal(t, "embeddings", b.call(t.Context(), "POST /v1/embeddings", `{"input":"hi"}`).get("data.#"), "1")
		equal(t, "prefill", c.counters(t, "p"), "4 13 0 3")
		equal(t, "decode", c.counters(t, "d"), "3 12 0 9")
		equal(t, "models", b.call(t.Context(), "GET /v1/models", "").get("data.0.owned_by"), "assay-sim")
		equal(t, "metrics", b.call(t.Context(), "GET /metrics", "").Code, 404)
	})
}

func TestOnlyTheDecodeServerIsHeldToAGrammar(t *testing.T) {
	routed(t, pair, pairHosts, func(t *testing.T, b bench, _ cluster) {
		var grammar string
		for _, id := range gjson.Parse(b.call(t.Context(), chatRoute, `{"max_tokens":2,"logprobs":true,"top_logprobs":2,"messages":[{"role":"user","content":"hi"}]}`).
			get("choices.0.logprobs.content.#.id")).Array() {
			grammar += " <[" + id.Raw + "]>"
		}
		r := b.call(t.Context(), chatRoute, `{"max_tokens":2,"grammar":"root ::=`+grammar+`","messages":[{"role":"user","content":"hi"}]}`)
		equal(t, r.Body.String(), r.get("usage.completion_tokens"), "2")
	})
}

func TestAPairSaysWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ flags, body, want string }{
		{pair, "null", "400 the body must be a JSON object"},
		{pair, "{", "400 the body must be a JSON object"},
		{pair, `{"prompt":1}`, "400 prompt must be a string"},
		{"--prefill=http://d --decode=http://p", prompted(1, 1), "400 kv_transfer_params are for a server with --role prefill, and this one has --role decode"},
		{"--prefill=http://gone --decode=http://d", prompted(1, 1), "502 http://gone: no such host"},
		{"--prefill=http://p --decode=http://gone", prompted(1, 1), "502 http://gone: no such host"},
	} {
		routed(t, c.flags, pairHosts, func(t *testing.T, b bench, _ cluster) {
			r := b.call(t.Context(), textRoute, c.body)
			if got := fmt.Sprint(r.Code, " ", r.get("error.message")); !strings.HasPrefix(got, c.want) {
				t.Errorf("%s, want %s", got, c.want)
			}
		})
	}
}

func TestARouterRefusesBadFlags(t *testing.T) {
	for flags, want := range map[string]string{
		"": "give either", "--prefill=http://p": "give either", pair + " --replicas=http://a": "give either", "--replicas=http://a --decode=http://d": "give either",
		"--replicas=a:8000": "--replicas is", pair + " --policy=random": "--policy is",
	} {
		if err := ServeRouter(t.Context(), configureRouter(flags), io.Discard); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v", flags, err)
		}
	}
}

func TestTensorParallelismScalesByAmdahlsLaw(t *testing.T) {
	for flags, want := range map[string]time.Duration{
		"--serial-share=0.2": 10 * ms, "--tensor-parallel=8 --serial-share=0": 1250 * time.Microsecond,
		"--tensor-parallel=2 --serial-share=0.2": 6 * ms, "--tensor-parallel=8 --serial-share=0.2": 3 * ms,
	} {
		equal(t, flags, configure(round+flags).stepTime(work{}), want)
	}
}
