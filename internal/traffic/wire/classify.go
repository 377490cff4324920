package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"assay/internal/request"

	"github.com/tidwall/gjson"
)

// maxErrorBody is as much of an error as is read and searched.
const maxErrorBody = 64 << 10

// Servers agree on no code for these two conditions, so their wording decides.
// Phrases are in lower case, with a space for each underscore. The word
// "context" alone is not enough: Go servers say "context deadline exceeded".
var (
	overflowWording = []string{
		"context length", "context size", "context window", "context limit", "context shift is disabled",
		"maximum model length", "max model len", "exceeds the maximum allowed length",
		"prompt is too long", "prompt too long", "input is too long", "input is too large",
		"tokens is too large", "tokens' is too large", "max tokens must be at least 1, got -",
		"`max new tokens` must be <=", "`inputs` must have less than", "input tokens exceed",
	}
	overloadWording = []string{
		"overload", "too many requests", "rate limit", "queue is full", "queue full", "at capacity",
		"server busy", "server is busy", "maximum pending requests",
		"no slot available", "unavailable error", "service unavailable",
	}
	// ownFaults are the errors that say this machine ran out of something.
	ownFaults = []syscall.Errno{
		syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, syscall.ENOBUFS, syscall.ENOMEM,
	}
)

// complaint is a server's error, whichever shape it came in.
type complaint struct {
	message string
	codes   []string
}

func parseComplaint(body []byte) complaint {
	text := strings.TrimSpace(string(body[:min(len(body), maxErrorBody)]))
	if !gjson.Valid(text) {
		return complaint{message: text}
	}
	root := gjson.Parse(text)
	var c complaint
	// Only these members are searched: the rest of an error may echo the prompt.
	for _, node := range []gjson.Result{root.Get("error"), root.Get("choices.0.error"), root.Get("detail.0"), root.Get("detail"), root} {
		for _, message := range []gjson.Result{node, node.Get("message"), node.Get("msg")} {
			c.message = cmp.Or(c.message, message.Str)
		}
		for _, name := range []string{"code", "type", "error_type", "status", "status_code", "http_status_code"} {
			if code := node.Get(name).String(); code != "" {
				c.codes = append(c.codes, code)
			}
		}
	}
	c.message = cmp.Or(c.message, text)
	return c
}

func (c complaint) says(wording []string) bool {
	text := strings.ReplaceAll(strings.ToLower(c.message+"\n"+strings.Join(c.codes, "\n")), "_", " ")
	return slices.ContainsFunc(wording, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// streamFailure reads an error that came under a 200.
func streamFailure(data []byte) *failure {
	c := parseComplaint(data)
	f := &failure{request.ServerError, "error in the stream: " + cmp.Or(c.message, "no reason given")}
	switch {
	case slices.Contains(c.codes, "429"), slices.Contains(c.codes, "503"):
		f.outcome = request.Rejected
	case c.says(overflowWording):
		f.outcome = request.ContextOverflow
	case c.says(overloadWording):
		f.outcome = request.Rejected
	}
	return f
}

// statusFailure reads a response other than a 200.
func statusFailure(status int, location string, body []byte) *failure {
	c := parseComplaint(body)
	f := &failure{request.ServerError, fmt.Sprintf("HTTP %d: %s", status, cmp.Or(c.message, http.StatusText(status)))}
	switch {
	case status/100 == 3:
		f.outcome = request.Malformed
		f.reason = fmt.Sprintf("HTTP %d: redirects are not followed, and this one points to %s", status, bareAddress(location))
	case status < 400 || status > 599:
		f.outcome = request.Malformed
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		f.outcome = request.Rejected
	case c.says(overflowWording):
		f.outcome = request.ContextOverflow
	case status < 500:
		f.outcome = request.BadRequest
	}
	return f
}

// bareAddress is a URL without the parts that may hold a secret.
func bareAddress(address string) string {
	u, err := url.Parse(address)
	if err != nil || address == "" {
		return "no valid address"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// ioFailure says whose fault a failed dial, write or read is.
func ioFailure(ctx context.Context, deadline time.Time, err error) *failure {
	// The resolver keeps only the text of the error beneath it.
	own := func(errno syscall.Errno) bool {
		return errors.Is(err, errno) || strings.HasSuffix(err.Error(), errno.Error())
	}
	switch {
	case ctx.Err() != nil:
		return &failure{request.Cancelled, "cancelled"}
	case slices.ContainsFunc(ownFaults, own):
		return &failure{request.ClientFault, err.Error()}
	case passed(deadline):
		return &failure{request.Timeout, "not finished within the timeout"}
	case errors.Is(err, errNotHTTP):
		return &failure{request.Malformed, err.Error()}
	}
	return &failure{request.Connection, err.Error()}
}

func passed(deadline time.Time) bool {
	return !deadline.IsZero() && !time.Now().Before(deadline)
}
