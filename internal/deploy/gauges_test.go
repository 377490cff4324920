package deploy

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"assay/internal/deploy/endpoint"
	"assay/internal/spec"
)

func TestDrainOutwaitsGaugesThatLag(t *testing.T) {
	var asked atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "waiting 0\nrunning %d\n", max(0, 3-asked.Add(1)))
	}))
	defer server.Close()
	at, err := endpoint.New(server.URL, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	m := &Member{Endpoint: at, Metrics: &spec.Metrics{Queue: "waiting", Batch: "running"}}
	if busy, err := m.drain(t.Context(), time.Nanosecond); !busy || err != nil {
		t.Errorf("with gauges that are up to date: busy %v, %v", busy, err)
	}
	m.Metrics.Lag = &spec.GaugeLag{Refreshed: "now and then", Idle: spec.Duration{Duration: time.Hour}}
	if busy, err := m.drain(t.Context(), time.Nanosecond); busy || err != nil || asked.Load() != 3 {
		t.Errorf("with gauges that lag: busy %v after %d readings, %v", busy, asked.Load(), err)
	}
}
