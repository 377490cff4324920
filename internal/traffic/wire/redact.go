package wire

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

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
