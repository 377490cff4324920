package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func encoded(t *testing.T, cfg Config, req Request) (*http.Request, []byte) {
	t.Helper()
	client, err := newClient(cfg, noProxy)
	if err != nil {
		t.Fatal(err)
	}
	request, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(client.encoder.encode(req))))
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		t.Fatal(err)
	}
	return request, body
}

func TestRequestBody(t *testing.T) {
	const streaming = `"stream":true,"stream_options":{"include_usage":true}`
	turns := []Message{{"system", "a"}, {"user", "b"}}
	for _, c := range []struct {
		cfg  Config
		req  Request
		want string
	}{
		{Config{Model: "m"}, Request{Prompt: "é\"\n", MaxTokens: 5}, `{"model":"m","prompt":"é\"\n","max_tokens":5,` + streaming + `}`},
		{Config{}, Request{Prompt: "x", Messages: turns}, `{"prompt":"a\n\nb",` + streaming + `}`},
		{
			Config{Chat: true, CapField: "max_completion_tokens"}, Request{Prompt: "x", MaxTokens: 5},
			`{"messages":[{"role":"user","content":"x"}],"max_completion_tokens":5,` + streaming + `}`,
		},
		{
			Config{Chat: true, Body: map[string]any{"stream_options": nil, "seed": nil}}, Request{Prompt: "x", Messages: turns},
			`{"messages":[{"role":"system","content":"a"},{"role":"user","content":"b"}],"stream":true,"seed":null}`,
		},
		{
			Config{Body: map[string]any{"n": 1.0, "stream_options": map[string]any{"more": 2}}}, Request{},
			`{"prompt":"","n":1,"stream":true,"stream_options":{"include_usage":true,"more":2}}`,
		},
	} {
		c.cfg.URL = "http://server.test/"
		_, body := encoded(t, c.cfg, c.req)
		var got, want any
		if json.Unmarshal(body, &got) != nil || json.Unmarshal([]byte(c.want), &want) != nil || !cmp.Equal(got, want) {
			t.Errorf("sent %s, want %s", body, c.want)
		}
	}
}

func TestRequestHead(t *testing.T) {
	r, _ := encoded(t, Config{URL: "http://me:p%40ss@server.test:81/v1/x?v=2", Header: http.Header{"user-agent": {"mine"}}}, Request{})
	user, password, _ := r.BasicAuth()
	got := []string{r.Method, r.Host, r.RequestURI, user, password, r.UserAgent(), r.Header.Get("Accept-Encoding")}
	if diff := cmp.Diff([]string{"POST", "server.test:81", "/v1/x?v=2", "me", "p@ss", "mine", "identity"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestBadConfig(t *testing.T) {
	const url = "http://server.test/"
	for _, c := range []struct {
		cfg  Config
		want string
	}{
		{Config{URL: "server.test:80"}, "URL"},
		{Config{URL: "http://me:SECRET@server.test:port/"}, "URL"},
		{Config{URL: url, Header: http.Header{"Key": {"SECRET\n"}}}, "line break"},
		{Config{URL: url, Header: http.Header{"Key: SECRET": {""}}}, "name"},
		{Config{URL: url, Header: http.Header{"content-length": {"1"}}}, "content-length"},
		{Config{URL: url, Body: map[string]any{"stream": false}}, `"stream"`},
		{Config{URL: url, Body: map[string]any{"n": 2}}, `"n"`},
		{Config{URL: url, Body: map[string]any{"max_tokens": 2}}, `"max_tokens"`},
	} {
		_, err := newClient(c.cfg, noProxy)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%+v: %v, want an error about %s", c.cfg, err, c.want)
		}
	}
}
