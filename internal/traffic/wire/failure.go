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
	"unicode"

	"assay/internal/request"
)

func fail(r *request.Result, f *request.Failure, at time.Time) {
	r.Outcome, r.Error, r.End = f.Outcome, f.Reason, at
}

// refusal classifies a response other than a 200.
func refusal(status int, location string, body []byte) *request.Failure {
	f := request.StatusFailure(status, body)
	if status/100 == 3 {
		f.Reason = fmt.Sprintf("HTTP %d: redirects are not followed, and this one points to %s", status, bareAddress(location))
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

// ownFaults are the errors that say this machine ran out of something.
var ownFaults = []syscall.Errno{
	syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE, syscall.ENOBUFS, syscall.ENOMEM,
}

// ioFailure says whose fault a failed dial, write or read is.
func ioFailure(ctx context.Context, deadline time.Time, err error) *request.Failure {
	// The resolver keeps only the text of the error beneath it.
	own := func(errno syscall.Errno) bool {
		return errors.Is(err, errno) || strings.HasSuffix(err.Error(), errno.Error())
	}
	switch {
	case ctx.Err() != nil:
		return request.Fail(request.Cancelled, "cancelled")
	case slices.ContainsFunc(ownFaults, own):
		return request.Fail(request.ClientFault, err.Error())
	case passed(deadline):
		return request.Fail(request.Timeout, "not finished within the timeout")
	case errors.Is(err, errNotHTTP):
		return request.Fail(request.Malformed, err.Error())
	}
	return request.Fail(request.Connection, err.Error())
}

func passed(deadline time.Time) bool {
	return !deadline.IsZero() && !time.Now().Before(deadline)
}

const (
	maxError = 300 // bytes
	// Replacing anything shorter would garble messages and hide nothing.
	minSecret = 4
)

// redactor makes a server's or the system's words safe to store and print.
// Servers echo keys and request lines in their errors.
type redactor struct {
	secrets *strings.Replacer
}

func newRedactor(header http.Header, addresses ...*url.URL) redactor {
	var secrets []string
	for _, values := range header {
		for _, value := range values {
			_, token, _ := strings.Cut(value, " ")
			secrets = append(secrets, value, token)
		}
	}
	for _, u := range addresses {
		if u == nil {
			continue
		}
		if u.User != nil {
			password, _ := u.User.Password()
			secrets = append(secrets, u.User.String(), u.User.Username(), password, basicToken(u.User))
		}
		secrets = append(secrets, u.RawQuery)
		for pair := range strings.SplitSeq(u.RawQuery, "&") {
			_, value, _ := strings.Cut(pair, "=")
			plain, _ := url.QueryUnescape(value)
			secrets = append(secrets, value, plain)
		}
	}
	// Longest first, so that a secret that begins with another goes whole.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minSecret {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	return redactor{strings.NewReplacer(pairs...)}
}

// clean returns one bounded line of valid UTF-8. It cuts last, or half a secret could survive.
func (r redactor) clean(text string) string {
	if text == "" {
		return ""
	}
	words := strings.FieldsFunc(strings.ToValidUTF8(r.secrets.Replace(text), "\uFFFD"),
		func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) })
	text = strings.Join(words, " ")
	if len(text) > maxError {
		text = strings.ToValidUTF8(text[:maxError-len("…")], "") + "…"
	}
	return text
}
