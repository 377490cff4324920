package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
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
			go s.serveConn(c.(*net.TCPConn))
		}
	}()
	return s, nil
}

func (s *server) url() string { return "http://" + s.listener.Addr().String() }

func (s *server) serveConn(c *net.TCPConn) {
	defer c.Close()
	in := &stampedConn{conn: c}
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

// Each is one token of the peers' tokenizer. Their lengths differ, as a real answer's do.
var vocabulary = []string{" the", " server", " has", " a", " measurement", " of", " time"}

// script is the bytes of one streamed response, in the shape that vLLM gives them.
type script struct {
	chat   bool
	common string
	tokens [][]byte
}

func newScript(chat bool, at time.Time) *script {
	object := "text_completion"
	if chat {
		object = "chat.completion.chunk"
	}
	return &script{chat: chat, common: fmt.Sprintf(`"id":"cmpl-%032x","object":%q,"created":%d,"model":%q`, at.UnixNano(), object, at.Unix(), model)}
}

// chunk is one event, in an HTTP chunk of its own.
func chunk(data string) []byte {
	return fmt.Appendf(nil, "%x\r\ndata: %s\n\n\r\n", len("data: \n\n")+len(data), data)
}

func (s *script) choice(member, finish string) []byte {
	return chunk(`{` + s.common + `,"choices":[{"index":0,` + member + `,"logprobs":null,"finish_reason":` + finish + `}]}`)
}

func (s *script) text(word string) string {
	if s.chat {
		return `"delta":{"content":"` + word + `"}`
	}
	return `"text":"` + word + `"`
}

// opening has, in a chat, the role-only chunk that a careless client takes for the first token.
func (s *script) opening() []byte {
	head := []byte("HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n")
	if !s.chat {
		return head
	}
	return append(head, s.choice(`"delta":{"role":"assistant","content":""}`, "null")...)
}

// token takes i in rising order from 0.
func (s *script) token(i int) []byte {
	if i < len(vocabulary) {
		s.tokens = append(s.tokens, s.choice(s.text(vocabulary[i]), "null"))
	}
	return s.tokens[i%len(vocabulary)]
}

// lastToken carries the finish reason, and is followed by the usage and the body's end.
func (s *script) lastToken(input, output int) []byte {
	usage := fmt.Sprintf(`{%s,"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`, s.common, input, output, input+output)
	return slices.Concat(s.choice(s.text(" end"), `"length"`), chunk(usage), chunk("[DONE]"), []byte(lastChunk))
}

// listenStamped listens on loopback, and asks the kernel to note when bytes reach each connection.
func listenStamped() (net.Listener, error) {
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		var refused error
		err := raw.Control(func(fd uintptr) { refused = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_TIMESTAMP, 1) })
		return errors.Join(err, refused)
	}}
	config.SetMultipathTCP(false)
	return config.Listen(context.Background(), "tcp", "127.0.0.1:0")
}

// stampedConn reads a connection and keeps the kernel's time of arrival, so that a request which waits
// for a busy server is not held against the client. Only Linux gives that time for TCP; elsewhere it is the read's.
type stampedConn struct {
	conn    *net.TCPConn
	arrived time.Time
}

func (s *stampedConn) Read(b []byte) (int, error) {
	raw, err := s.conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var n, noted int
	var failed error
	note := make([]byte, 64)
	err = raw.Read(func(fd uintptr) bool {
		n, noted, _, _, failed = unix.Recvmsg(int(fd), b, note, 0)
		return !errors.Is(failed, unix.EAGAIN)
	})
	if err = errors.Join(err, failed); err != nil {
		return 0, err
	}
	if n == 0 {
		return 0, io.EOF
	}
	s.arrived = time.Now()
	if messages, _ := unix.ParseSocketControlMessage(note[:noted]); len(messages) > 0 {
		var at unix.Timeval
		if _, err := binary.Decode(messages[0].Data, binary.NativeEndian, &at); err == nil {
			s.arrived = time.Unix(at.Unix())
		}
	}
	return n, nil
}
