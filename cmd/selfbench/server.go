package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const model = "example/model"

// timing is all that decides when the server writes: it has no queue and no batch.
type timing struct{ ttft, gap time.Duration }

// server is an OpenAI-compatible endpoint that notes, by its own clock, when it served each request.
// It writes its responses by hand, so that it leaves the clients most of the CPU.
type server struct {
	timing
	listener net.Listener

	mu             sync.Mutex
	served         []served
	open, mostOpen int
	active         time.Time // when a stream last began or ended
}

type served struct {
	arrived time.Time
	ttft    time.Duration
}

func startServer(t timing) (*server, error) {
	listener, err := listenStamped()
	if err != nil {
		return nil, err
	}
	s := &server{timing: t, listener: listener}
	go func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			go s.converse(c.(*net.TCPConn))
		}
	}()
	return s, nil
}

func (s *server) url() string { return "http://" + s.listener.Addr().String() }

func (s *server) converse(c *net.TCPConn) {
	defer c.Close()
	in := &stamped{conn: c}
	for reader := bufio.NewReader(in); ; {
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		switch request.URL.Path {
		case "/v1/chat/completions", "/v1/completions":
			err = s.generate(c, body, in.arrived)
		case "/v1/models", "/health":
			err = reply(c, http.StatusOK, `{"object":"list","data":[{"id":"`+model+`","object":"model"}]}`)
		default:
			err = reply(c, http.StatusNotFound, `{"error":{"message":"no such route"}}`)
		}
		if err != nil || request.Close {
			return
		}
	}
}

func reply(w io.Writer, status int, body string) error {
	_, err := fmt.Fprintf(w, "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		status, http.StatusText(status), len(body), body)
	return err
}

func (s *server) generate(w io.Writer, body []byte, arrived time.Time) error {
	var asked struct {
		Prompt, Messages json.RawMessage
		Cap              int `json:"max_tokens"`
		NewCap           int `json:"max_completion_tokens"`
	}
	err := json.Unmarshal(body, &asked)
	tokens := cmp.Or(asked.NewCap, asked.Cap)
	if err != nil || tokens < 1 {
		return reply(w, http.StatusBadRequest, `{"error":{"message":"send JSON with a cap on tokens"}}`)
	}
	// Requests for one token are probes, and no part of the load.
	counts := tokens > 1
	if counts {
		s.opened(1)
		defer s.opened(-1)
	}
	text := newScript(asked.Messages != nil, arrived)
	if _, err := w.Write(text.opening()); err != nil {
		return err
	}
	for i := range tokens {
		piece := text.token(i)
		if i == tokens-1 {
			piece = text.lastToken(strings.Count(string(asked.Prompt)+string(asked.Messages), " ")+1, tokens)
		}
		time.Sleep(time.Until(arrived.Add(s.ttft + time.Duration(i)*s.gap)))
		now := time.Now()
		if _, err := w.Write(piece); err != nil {
			return err
		}
		if i == 0 && counts {
			s.mu.Lock()
			s.served = append(s.served, served{arrived, now.Sub(arrived)})
			s.mu.Unlock()
		}
	}
	return nil
}

func (s *server) opened(change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open += change
	s.mostOpen, s.active = max(s.mostOpen, s.open), time.Now()
}

// loaded reports whether a stream is open, or was within the last second.
func (s *server) loaded() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open > 0 || time.Since(s.active) < time.Second
}

// truth is the server's account of a run.
type truth struct {
	ttfts    []float64 // ms, in the order of arrival
	mostOpen int
	ended    time.Time
}

func (s *server) stop() truth {
	s.listener.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	slices.SortFunc(s.served, func(a, b served) int { return a.arrived.Compare(b.arrived) })
	t := truth{mostOpen: s.mostOpen, ended: s.active}
	for _, each := range s.served {
		t.ttfts = append(t.ttfts, millis(each.ttft))
	}
	return t
}
