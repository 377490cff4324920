package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/request"

	"github.com/google/go-cmp/cmp"
)

func encoded(t *testing.T, cfg Config, req request.Request) (*http.Request, []byte) {
	t.Helper()
	client, err := newClient(withChat(t, cfg), noProxy)
	if err != nil {
		t.Fatal(err)
	}
	sent, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(client.Encode(req).Encoded)))
	if err != nil {
		t.Fatal(err)
	}
	body, err := io.ReadAll(sent.Body)
	if err != nil {
		t.Fatal(err)
	}
	return sent, body
}

func TestRequestHead(t *testing.T) {
	r, body := encoded(t, Config{URL: "http://me:p%40ss@server.test:81/v1/x?v=2", Header: http.Header{"user-agent": {"mine"}}}, request.Request{})
	user, password, _ := r.BasicAuth()
	got := []string{r.Method, r.Host, r.RequestURI, user, password, r.UserAgent(), r.Header.Get("Accept-Encoding")}
	if diff := cmp.Diff([]string{"POST", "server.test:81", "/v1/x?v=2", "me", "p@ss", "mine", "identity"}, got); diff != "" {
		t.Error(diff)
	}
	if !json.Valid(body) {
		t.Errorf("Content-Length cuts the body to %s", body)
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
	} {
		_, err := newClient(c.cfg, noProxy)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%+v: %v, want an error about %s", c.cfg, err, c.want)
		}
	}
}

func TestRequestThatCannotBeEncodedIsOurFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(t, Config{})
		picture := request.Request{Messages: []request.Message{{Role: "user", Parts: []request.Part{{Kind: "picture"}}}}}
		r := client.Send(t.Context(), client.Encode(picture), time.Time{})
		if r.Outcome != request.ClientFault || !strings.Contains(r.Error, "picture") || server.dials != 0 {
			t.Errorf("%s (%s) after %d dials", r.Outcome, r.Error, server.dials)
		}
	})
}
