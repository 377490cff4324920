package traffic

import (
	"testing"
	"time"

	"assay/internal/request"
)

func TestASlowReplyIsToldFromAHungOrEndlessOne(t *testing.T) {
	const limit = 100
	for name, c := range map[string]struct {
		chunks, lastTokenAt int64
		slow                bool
	}{
		"still coming": {40, 59, true},
		"split tokens": {150, 59, true},
		"stalled":      {40, 10, false},
		"endless":      {5000, 60, false},
		"silent":       {0, 0, false},
	} {
		r := request.Result{Outcome: request.Timeout, Chunks: int(c.chunks), Sent: time.Unix(0, 0), LastToken: time.Unix(c.lastTokenAt, 0), End: time.Unix(60, 0)}
		if merelySlow(r, limit) != c.slow {
			t.Errorf("%s: slow is %v", name, !c.slow)
		}
	}
}
