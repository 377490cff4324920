package wire

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/request"
)

func TestReuse(t *testing.T) {
	good := streamOf(say("a"), finish("stop"), done)
	for name, c := range map[string]struct {
		first script
		idle  time.Duration
		dials int
	}{
		"after a stream":      {good, time.Second, 1},
		"after a refusal":     {response(429, "later"), 0, 1},
		"after trailers":      {script{streamHead, say("a"), finish("stop"), raw("0;x=y\r\nA: b\r\n\r\n")}, 0, 1},
		"not after long":      {good, maxIdle, 2},
		"not after a hang":    {script{streamHead, say("a"), finish("stop"), done}, 0, 2},
		"not after bad JSON":  {streamOf(data("{"), say("a")), 0, 2},
		"not with extra data": {script{raw("HTTP/1.1 500 X\r\nContent-Length: 0\r\n\r\nextra")}, 0, 2},
		"not when told":       {script{raw("HTTP/1.1 500 X\r\nConnection: close\r\nContent-Length: 0\r\n\r\n")}, 0, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, server := scripted(t, Config{}, c.first, good)
			ask(t, client)
			time.Sleep(c.idle)
			if r := ask(t, client); r.Outcome != request.OK || server.dials != c.dials {
				t.Errorf("%s: %s after %d dials, want %d", name, r.Outcome, server.dials, c.dials)
			}
		})
	}
}

func TestConnectingAhead(t *testing.T) {
	good := streamOf(say("a"), finish("stop"), done)
	for name, c := range map[string]struct {
		first script
		want  request.Outcome
	}{
		"saves the dial": {good, request.OK},
		// Only a connection that has served a request earns a resend.
		"hides no failure": {script{hangUp{}}, request.Connection},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, server := scripted(t, Config{}, c.first)
			client.Connect(t.Context(), 1)
			before := server.dials
			if r := ask(t, client); r.Outcome != c.want || r.Stale || before != 1 || server.dials != 1 {
				t.Errorf("%s: %s after %d dials, %d of them ahead", name, r.Outcome, server.dials, before)
			}
		})
	}
}

func TestStale(t *testing.T) {
	good := streamOf(say("a"), finish("stop"), done)
	for name, c := range map[string]struct {
		second script
		want   request.Outcome
	}{
		"closed before any byte": {script{hangUp{}}, request.Cancelled},
		"closed after one byte":  {script{raw("H"), hangUp{}}, request.Connection},
		"silent":                 {script{}, request.Timeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, server := scripted(t, Config{}, good, c.second)
			ask(t, client)
			if r := ask(t, client); r.Outcome != c.want || r.Stale != (c.want == request.Cancelled) || server.dials != 1 {
				t.Errorf("%s: %s, stale %v, %d dials", name, r.Outcome, r.Stale, server.dials)
			}
		})
	}
}

func TestFreshPassesOverIdleConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, server := scripted(t, Config{}, response(429, ""), script{hangUp{}})
		ask(t, client)
		if r := client.Send(t.Context(), request.Request{Fresh: true}, time.Time{}); r.Outcome != request.Connection || server.dials != 2 {
			t.Errorf("%s after %d dials", r.Outcome, server.dials)
		}
	})
}

func TestConnectionClosedWhileIdleIsNotUsed(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(answer))
	defer server.Close()
	client := connected(t, Config{URL: server.URL}, noProxy)
	ask(t, client)
	server.CloseClientConnections()
	// The read returns once the close has reached our end.
	_, _ = client.pool.idle[0].socket.Read(make([]byte, 1))
	if r := ask(t, client); r.Outcome != request.OK {
		t.Errorf("%s: %s", r.Outcome, r.Error)
	}
}

func TestConnectionsHaveNoCap(t *testing.T) {
	const streams = 50
	var arrived sync.WaitGroup
	var peers sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		peers.Store(r.RemoteAddr, nil)
		arrived.Done()
		arrived.Wait()
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	client := connected(t, Config{URL: server.URL}, noProxy)
	for range 2 {
		arrived.Add(streams)
		var wave sync.WaitGroup
		for range streams {
			wave.Go(func() { ask(t, client) })
		}
		wave.Wait()
	}
	connections := 0
	for range peers.Range {
		connections++
	}
	if connections != streams {
		t.Errorf("two waves of %d used %d connections", streams, connections)
	}
}
