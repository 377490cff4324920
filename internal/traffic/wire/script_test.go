package wire

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"testing"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/protocol"
)

const (
	ms       = time.Millisecond
	patience = time.Minute // the timeout of scripted requests

	streamHead = raw("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
	lastChunk  = raw("0\r\n\r\n")
	done       = "data: [DONE]\n\n"
)

// A script is what a server does with one request. A string goes out as an HTTP
// chunk, a raw as it is, and a duration is a pause.
type (
	script []any
	raw    string
	hangUp struct{}
)

func streamOf(steps ...any) script { return append(append(script{streamHead}, steps...), lastChunk) }

func response(status int, body string) script {
	return script{raw(fmt.Sprintf("HTTP/1.1 %d X\r\nContent-Length: %d\r\n\r\n%s", status, len(body), body))}
}

func data(json string) string     { return "data: " + json + "\n\n" }
func delta(members string) string { return data(`{"choices":[{"delta":{` + members + `}}]}`) }
func say(text string) string      { return delta(`"content":"` + text + `"`) }
func finish(reason string) string {
	return data(`{"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}`)
}

func used(tokens int) string {
	return data(fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":10,"completion_tokens":%d}}`, tokens))
}

func known(n int) request.Count { return request.Count{N: n, Known: true} }

func noProxy(*http.Request) (*url.URL, error) { return nil, nil }

// withChat has the client speak the protocol of the scripts.
func withChat(t testing.TB, cfg Config) Config {
	t.Helper()
	api, err := protocol.Lookup("chat")
	if err == nil {
		cfg.Protocol, err = api.New(protocol.Options{})
	}
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

// fakeServer plays one script for each request, in order, over pipes. It needs a synctest bubble.
type fakeServer struct {
	scripts chan script
	dials   int
}

func scripted(t *testing.T, cfg Config, scripts ...script) (*Client, *fakeServer) {
	t.Helper()
	if cfg.URL == "" {
		cfg.URL = "http://server.test/v1/chat/completions"
	}
	client, err := newClient(withChat(t, cfg), noProxy)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	server := &fakeServer{scripts: make(chan script, len(scripts))}
	for _, s := range scripts {
		server.scripts <- s
	}
	close(server.scripts)
	client.dialer.connect = func(context.Context, string, string) (net.Conn, error) {
		server.dials++
		ours, theirs := net.Pipe()
		go server.serve(t.Context(), theirs)
		return ours, nil
	}
	return client, server
}

func (f *fakeServer) serve(ctx context.Context, c net.Conn) {
	defer c.Close()
	for reader := bufio.NewReader(c); ; {
		received, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, received.Body)
		for _, step := range <-f.scripts {
			switch step := step.(type) {
			case string:
				_, err = fmt.Fprintf(c, "%x\r\n%s\r\n", len(step), step)
			case raw:
				_, err = io.WriteString(c, string(step))
			case time.Duration:
				select {
				case <-time.After(step):
				case <-ctx.Done():
				}
			case hangUp:
				return
			}
			if err != nil {
				return
			}
		}
	}
}

func ask(t *testing.T, c *Client) request.Result {
	return c.Send(t.Context(), request.Request{Prompt: "hello", MaxTokens: 8}, time.Now().Add(patience))
}

func play(t *testing.T, cfg Config, s script) request.Result {
	t.Helper()
	client, _ := scripted(t, cfg, s)
	return ask(t, client)
}
