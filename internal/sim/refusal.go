package sim

import (
	"fmt"
	"net/http"
)

// A refusal is an error response.
type refusal struct {
	status        int
	code, message string
}

var overloaded = &refusal{http.StatusTooManyRequests, "overloaded", "the server is overloaded: its queue is full"}

func invalid(format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, "invalid_request", fmt.Sprintf(format, args...)}
}

func tooLong(cfg Config, format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, "context_length_exceeded",
		fmt.Sprintf("the maximum context length is %d tokens, but ", cfg.contextLength()) + fmt.Sprintf(format, args...)}
}

// write answers in the shape of the route's vendor.
func (r *refusal) write(w http.ResponseWriter, to *http.Request) {
	if to.URL.Path == messagesPath {
		writeJSON(w, r.status, messagesError(r))
		return
	}
	kind := "invalid_request_error"
	if r.status == http.StatusTooManyRequests || r.status >= 500 {
		kind = "server_error"
	}
	writeJSON(w, r.status, object{"error": object{"message": r.message, "type": kind, "code": r.code}})
}
