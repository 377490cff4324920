package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"assay/internal/request"
)

var outcomes = []request.Outcome{
	request.Timeout, request.Rejected, request.ContextOverflow, request.BadRequest, request.ServerError, request.Truncated,
	request.Malformed, request.Short, request.Connection, request.ClientFault, request.Cancelled,
}

// listsFailures reports whether the status column has a name like error_code, under which nothing means that all is well.
func (t *table) listsFailures() bool {
	name := strings.ToLower(t.Name(colStatus))
	return strings.Contains(name, "err") || strings.Contains(name, "fail")
}

func (t *table) outcome(r *record) error {
	word, message := strings.TrimSuffix(strings.ToLower(t.text(colStatus)), ".0"), t.text(colError)
	if slices.Contains([]string{"0", "false", "no"}, strings.ToLower(message)) {
		message = ""
	}
	r.blank = t.has(colStatus) && word == "" && message == ""
	// What yes and no mean, and whether 1 and 0 stand for them, depends on what the column's name asks.
	switch name := strings.ToLower(t.Name(colStatus)); {
	case t.listsFailures() && slices.Contains([]string{"0", "false", "no"}, word):
		word = ""
	case t.listsFailures():
		word = cmp.Or(map[string]string{"1": "failed", "true": "failed", "yes": "failed"}[word], word)
	case strings.Contains(name, "success") || name == "ok":
		word, r.blank = cmp.Or(map[string]string{"1": "true", "0": "false", "": "false"}[word], word), false
	case r.blank:
		word = "failed"
	}
	status, err := strconv.Atoi(word)
	switch {
	case slices.Contains(outcomes, request.Outcome(word)):
		r.Outcome, r.Error = word, message
	case status/100 == 2 || slices.Contains([]string{"", "ok", "success", "successful", "succeeded", "completed", "true", "yes"}, word):
		t.affirmed = t.affirmed || word != ""
		if message != "" {
			fail(&r.Request, 0, message)
		}
	case err == nil && (status >= 300 && status < 600 || status == -1), slices.Contains([]string{"error", "errored", "failed", "failure", "false", "no"}, word):
		fail(&r.Request, status, message)
	default:
		return t.Errorf(colStatus, "is not an HTTP status, true, false, ok, error or one of assay's outcomes; correct it, or pass --column status=none")
	}
	return nil
}

// settleBlanks reads a blank status by the other rows: where successes are written out, a blank is not one.
func (t *table) settleBlanks(records []record) error {
	for i := range records {
		switch r := &records[i]; {
		case !r.blank:
		case t.affirmed:
			fail(&r.Request, 0, "")
			r.OutputTokens = nil
			clear(r.times[colEnd:])
		case !t.listsFailures():
			return fmt.Errorf("%s: %q has blanks and no success, so a blank could mean either; "+
				"if blanks are successes, rename the column to error_code", t.path, t.Name(colStatus))
		}
	}
	return nil
}
