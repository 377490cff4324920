package importer

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"assay/internal/request"
	"assay/internal/row"
)

const noReason = "failed; the file gives no reason"

var statusInText = regexp.MustCompile(`(?i)\b(?:error|http|status|status.code)[ :='"]+([345]\d\d)\b`)

// Failures with no response are told by the names of the exceptions of httpx, aiohttp and requests.
// The first match wins.
var exceptions = []struct {
	outcome request.Outcome
	wording *regexp.Regexp
}{
	{request.ClientFault, regexp.MustCompile(`(?i)too many open files|cannot assign requested address|PoolTimeout`)},
	{request.Connection, regexp.MustCompile(`(?i)ConnectTimeout|ConnectionTimeout`)},
	{request.Timeout, regexp.MustCompile(`(?i)timeout|timed out`)},
	{request.Truncated, regexp.MustCompile(`(?i)ClientPayloadError|TransferEncodingError|ChunkedEncodingError|IncompleteRead|incomplete chunked|complete message body`)},
	{request.Connection, regexp.MustCompile(`(?i)Connect(ion|or)?\w*Error|connection (refused|reset|closed)|cannot connect|disconnected|ClientOSError|ReadError|SSL\w*Error`)},
	{request.Malformed, regexp.MustCompile(`(?i)JSONDecodeError|never received a valid chunk|InvalidInferenceResult`)},
}

// fail gives a request the outcome that a status, or 0, and a tool's message stand for.
// The caller redacts the message, and only then shortens it.
func fail(r *row.Request, status int, message string) {
	message = strings.TrimSpace(message)
	if strings.HasPrefix(message, "Traceback") {
		// The frames above the exception name any number of things that did not happen.
		message = message[strings.LastIndexByte(message, '\n')+1:]
	}
	message = strings.Join(strings.Fields(message), " ")
	if status < 300 || status > 599 {
		status = statusOf(message)
	}
	outcome := request.StreamFailure([]byte(message)).Outcome
	if status != 0 {
		outcome = request.StatusFailure(status, []byte(message)).Outcome
	}
	if status == 0 && outcome == request.ServerError && !strings.HasPrefix(message, "{") {
		for _, e := range exceptions {
			if e.wording.MatchString(message) {
				outcome = e.outcome
				break
			}
		}
	}
	if message == "" && status != 0 {
		message = fmt.Sprintf("HTTP %d: %s", status, http.StatusText(status))
	}
	r.Outcome, r.HTTPStatus, r.Error = string(outcome), int64(status), cmp.Or(message, noReason)
}

// statusOf finds a status in a message, which may be no more than the status's reason phrase.
func statusOf(message string) int {
	if match := statusInText.FindStringSubmatch(message); match != nil {
		status, _ := strconv.Atoi(match[1])
		return status
	}
	for status := 400; status < 600 && message != ""; status++ {
		if strings.EqualFold(message, http.StatusText(status)) {
			return status
		}
	}
	// Python words these two as RFC 9110 does, and Go as its predecessors did.
	return map[string]int{"Content Too Large": 413, "Unprocessable Content": 422}[message]
}
