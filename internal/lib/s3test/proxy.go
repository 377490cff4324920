package s3test

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Request is one that a Proxy has been sent. A listing has the method "LIST", and its prefix for a key.
type Request struct{ Method, Key string }

// Fault is what a Proxy does to a request.
type Fault int

// The faults. All but Deny are worth another try. Those from LoseAnswer on come after the server has done what was asked.
const (
	None Fault = iota
	Deny
	Drop
	SlowDown
	LoseAnswer
	FailAfter
	CutAnswer
)

// Proxy stands before a server.
type Proxy struct {
	Server
	// busy is shared by the requests that are being passed on.
	busy sync.RWMutex

	mu       sync.Mutex
	meddle   func(Request) Fault
	requests []Request
	// open counts the requests that are being answered, and waited is the time for which there were any, up to since.
	open   int
	since  time.Time
	waited time.Duration
}

// Proxy starts one, which lasts until the test ends.
func (s Server) Proxy(t testing.TB) *Proxy {
	p, onward := &Proxy{}, &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.serve(w, r, strings.TrimPrefix(s.URL, "http://"), onward)
	}))
	t.Cleanup(onward.CloseIdleConnections)
	t.Cleanup(front.Close)
	p.URL = front.URL
	return p
}

// Meddle has each request from now on put to a function, which may also hold it up. With nil none is.
func (p *Proxy) Meddle(meddle func(Request) Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.meddle = meddle
}

// Requests gives those that have come since it was last called.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer func() { p.requests = nil }()
	return slices.Clone(p.requests)
}

// Waited is for how long some request has been open, other than one about a lock: those are renewed in the background.
func (p *Proxy) Waited() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.waited
}

func (p *Proxy) countOpen(change int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open > 0 {
		p.waited += time.Since(p.since)
	}
	p.open, p.since = p.open+change, time.Now()
}

// Settle waits until the server has answered all that it has been passed.
func (p *Proxy) Settle() {
	p.busy.Lock()
	defer p.busy.Unlock()
}

func (p *Proxy) faultFor(r *http.Request) Fault {
	request := Request{r.Method, strings.TrimPrefix(r.URL.Path, "/"+Bucket+"/")}
	if query := r.URL.Query(); query.Has("list-type") {
		request = Request{"LIST", query.Get("prefix")}
	}
	p.mu.Lock()
	meddle := p.meddle
	p.requests = append(p.requests, request)
	p.mu.Unlock()
	if meddle == nil {
		return None
	}
	return meddle(request)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request, server string, onward http.RoundTripper) {
	if !strings.Contains(r.URL.Path, "/.locks/") {
		p.countOpen(1)
		defer p.countOpen(-1)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	fault := p.faultFor(r)
	var answer *http.Response
	if fault == None || fault >= LoseAnswer {
		// A request that has been sent goes on, whatever becomes of its client. It keeps its Host, which is signed.
		out := r.Clone(context.Background())
		out.RequestURI, out.URL.Scheme, out.URL.Host, out.Body = "", "http", server, nil
		if len(body) > 0 {
			out.Body = io.NopCloser(bytes.NewReader(body))
		}
		p.busy.RLock()
		answer, err = onward.RoundTrip(out)
		p.busy.RUnlock()
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer answer.Body.Close()
	}
	switch fault {
	case Deny:
		http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
		return
	case Drop, LoseAnswer:
		panic(http.ErrAbortHandler)
	case SlowDown, FailAfter:
		http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		return
	}
	maps.Copy(w.Header(), answer.Header)
	w.WriteHeader(answer.StatusCode)
	if fault == CutAnswer {
		_, _ = io.CopyN(w, answer.Body, answer.ContentLength/2)
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
	_, _ = io.Copy(w, answer.Body)
}
