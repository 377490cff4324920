package wire

import (
	"testing"
	"time"
)

func TestRetryAfter(t *testing.T) {
	now := time.Date(1999, 12, 31, 23, 59, 0, 0, time.UTC)
	for value, want := range map[string]time.Duration{
		"120": 2 * time.Minute, " 0.5 ": 500 * time.Millisecond, "Fri, 31 Dec 1999 23:59:59 GMT": 59 * time.Second, "1e300": longestRetry,
		"": 0, "-3": 0, "NaN": 0, "soon": 0, "Fri, 31 Dec 1999 23:00:00 GMT": 0,
	} {
		if got := retryAfter(value, now); got != want {
			t.Errorf("%q is %v, want %v", value, got, want)
		}
	}
}
