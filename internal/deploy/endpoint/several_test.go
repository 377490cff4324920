package endpoint

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestSeveralServers(t *testing.T) {
	for want, page := range map[string]func(n int64) string{
		"the counter tokens_total fell from 54 to 12": func(n int64) string { return fmt.Sprintf(`tokens_total{m="a b}"} %d 17`, 12+42*(n%2)) },
		"process_start_time_seconds differs":          func(n int64) string { return fmt.Sprint("process_start_time_seconds 1.7e", 9+n/scrapes) },
		"tokens_created differs":                      func(n int64) string { return fmt.Sprintf("tokens_total 0\ntokens_created %d", n%2) },
		// One server: its gauges fall, its counters rise, and a series appears when it is first used.
		"": func(n int64) string {
			return fmt.Sprintf("# HELP a_total 1\nwaiting %d\na_total %d\nb_created{k=\"%[2]d\"} %[2]d\nc_created NaN\nprocess_start_time_seconds 5", 100-n, n)
		},
	} {
		var asked atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, page(asked.Add(1))) }))
		e, _ := New(server.URL, nil, nil)
		if got := e.SeveralServers(t.Context(), "/metrics"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("got %q, want %q", got, want)
		}
		server.Close()
	}
}

func FuzzIdentifying(f *testing.F) {
	f.Add("a_total{b=\"}\"} 1 2\n# c\n} \n_created")
	f.Fuzz(func(t *testing.T, page string) {
		for series := range identifying([]byte(page)) {
			if !strings.Contains(page, series) {
				t.Errorf("%q is not on the page", series)
			}
		}
	})
}
