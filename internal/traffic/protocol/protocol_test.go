package protocol_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"assay/internal/request"
	"assay/internal/traffic/protocol"
	"assay/internal/traffic/wire"
)

// toy shares nothing with the real APIs, not even JSON. A request is "MODEL CAP PROMPT", and an event is a verb and its object.
type toy struct {
	model   string
	streams bool
}

func (p toy) Streams() bool                { return p.streams }
func (p toy) NewDecoder() protocol.Decoder { return p }

func (p toy) Encode(dst []byte, r *request.Request) ([]byte, error) {
	return fmt.Appendf(dst, "%s %d %s", p.model, r.MaxTokens, r.Prompt), nil
}

func (toy) Decode(event []byte, into *request.Delta) error {
	into.Reset()
	verb, object, _ := bytes.Cut(event, []byte(" "))
	switch string(verb) {
	case "say":
		into.Answer = append(into.Answer, object...)
	case "read":
		n, _ := strconv.Atoi(string(object))
		into.Usage.Input = request.Count{N: n, Known: true}
		into.FinishReason, into.Last = append(into.FinishReason, "over"...), true
	case "busy":
		return request.Fail(request.Rejected, "come back later")
	default:
		return errors.New("an event has no known verb")
	}
	return nil
}

func TestANewProtocolNeedsNothingButItsLine(t *testing.T) {
	for name, c := range map[string]struct {
		streams       bool
		reply         string
		outcome       request.Outcome
		answer, error string
		input         int
	}{
		"a stream":             {true, "data: say a\n\ndata: say b\n\ndata: read 2\n\ndata: junk\n\n", request.OK, "ab", "", 2},
		"a stream that stops":  {true, "data: say a\n\n", request.Truncated, "a", "the body ended before a finish reason", 0},
		"its own error":        {true, "data: busy\n\n", request.Rejected, "", "come back later", 0},
		"another API's event":  {true, "data: [DONE]\n\n", request.Malformed, "", "an event has no known verb: [DONE]", 0},
		"a whole reply":        {false, "read 2", request.OK, "", "", 2},
		"a whole wrong reply":  {false, "<html>", request.Malformed, "", "an event has no known verb: <html>", 0},
		"a whole, empty reply": {false, "", request.Malformed, "", "the body ended with nothing in it", 0},
	} {
		t.Run(name, func(t *testing.T) {
			protocol.Register(t, "toy", protocol.API{New: func(o protocol.Options) (protocol.Protocol, error) { return toy{o.Model, c.streams}, nil }})
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); string(body) != "m 8 two words" {
					t.Errorf("the server got %q", body)
				}
				for _, piece := range strings.SplitAfter(c.reply, " ") {
					fmt.Fprint(w, piece)
					w.(http.Flusher).Flush()
				}
			}))
			defer server.Close()
			r := send(t, server.URL, "toy", request.Request{Prompt: "two words", MaxTokens: 8})
			if r.Outcome != c.outcome || r.Answer != c.answer || r.Error != c.error || r.InputTokens.N != c.input {
				t.Errorf("%+v", r)
			}
			if r.End.Before(r.Sent) || r.FirstToken.IsZero() != (c.answer == "") {
				t.Errorf("sent %v, first token %v, end %v", r.Sent, r.FirstToken, r.End)
			}
		})
	}
}

func send(t *testing.T, url, name string, r request.Request) request.Result {
	t.Helper()
	api, err := protocol.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	p, err := api.New(protocol.Options{Model: "m"})
	if err != nil {
		t.Fatal(err)
	}
	client, err := wire.NewClient(wire.Config{URL: url, Protocol: p, KeepText: true})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	return client.Send(t.Context(), client.Encode(r), time.Time{})
}
