package wire

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// longestRetry keeps any number of seconds inside a Duration.
const longestRetry = 365 * 24 * time.Hour

// retryAfter reads the header of that name, which has seconds or a date. It is 0 for anything else.
func retryAfter(value string, now time.Time) time.Duration {
	value = strings.TrimSpace(value)
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds > 0 {
		return time.Duration(min(seconds, longestRetry.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(value); err == nil {
		return min(max(0, date.Sub(now)), longestRetry)
	}
	return 0
}
