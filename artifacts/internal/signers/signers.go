// Package signers reads OpenSSH's allowed-signers files, as ssh-keygen(1) describes them.
package signers

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"assay/internal/lib/charset"
)

// List is the lines of one file.
type List []entry

type entry struct {
	principals, namespaces string
	key                    ssh.PublicKey
	authority              bool
	after, before          time.Time
}

// Read refuses a file with a line that it does not understand, since that line may have been a restriction.
func Read(r io.Reader) (List, error) {
	var list List
	lines := bufio.NewScanner(charset.NewReader(r))
	for n := 1; lines.Scan(); n++ {
		line := strings.TrimSpace(lines.Text())
		if line == "" || line[0] == '#' {
			continue
		}
		e, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", n, err)
		}
		list = append(list, e)
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if list == nil {
		return nil, errors.New("it names no signer")
	}
	return list, nil
}

var fields = regexp.MustCompile(`^("[^"]+"|[^\s"]+)\s+(.+)$`)

func parse(line string) (entry, error) {
	malformed := errors.New("want a name and then a public key, as in: author@example.com ssh-ed25519 AAAA")
	match := fields.FindStringSubmatch(line)
	if match == nil {
		return entry{}, malformed
	}
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(match[2]))
	if err != nil {
		return entry{}, malformed
	}
	e := entry{principals: strings.Trim(match[1], `"`), namespaces: "*", key: key}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		switch value = strings.Trim(value, `"`); strings.ToLower(name) {
		case "cert-authority":
			e.authority = true
		case "namespaces":
			e.namespaces = value
		case "valid-after":
			e.after, err = moment(value)
		case "valid-before":
			e.before, err = moment(value)
		default:
			err = fmt.Errorf("unknown option %q; separate several names by commas, with no space", name)
		}
		if err != nil {
			return entry{}, err
		}
	}
	return e, nil
}

func moment(text string) (time.Time, error) {
	digits, utc := strings.CutSuffix(strings.ToUpper(text), "Z")
	zone := time.Local
	if utc {
		zone = time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if t, err := time.ParseInLocation(layout, digits, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time of the form YYYYMMDD[HHMM[SS]][Z]", text)
}

// Allows returns the names under which the key may sign in a namespace, or else why it may not.
func (l List) Allows(key ssh.PublicKey, namespace string, now time.Time) (string, error) {
	refusal := errors.New("is not on the list")
	for _, e := range l {
		names := e.names(key, now)
		switch {
		case names == "":
		case !matches(e.namespaces, namespace):
			refusal = fmt.Errorf("is not allowed in the namespace %q", namespace)
		case now.Before(e.after):
			refusal = errors.New("is not valid yet")
		case !e.before.IsZero() && now.After(e.before):
			refusal = errors.New("has expired")
		default:
			return names, nil
		}
	}
	return "", refusal
}

func (e entry) names(key ssh.PublicKey, now time.Time) string {
	same := func(k ssh.PublicKey) bool { return bytes.Equal(k.Marshal(), e.key.Marshal()) }
	if !e.authority && same(key) {
		return e.principals
	}
	cert, ok := key.(*ssh.Certificate)
	if !ok || !e.authority || cert.CertType != ssh.UserCert || !same(cert.SignatureKey) {
		return ""
	}
	checker := ssh.CertChecker{Clock: func() time.Time { return now }}
	return strings.Join(slices.DeleteFunc(slices.Clone(cert.ValidPrincipals), func(name string) bool {
		return !matches(e.principals, name) || checker.CheckCert(name, cert) != nil
	}), ",")
}

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".")

// matches applies a list of ssh_config(5) patterns: one must match, and none that is negated.
func matches(patterns, name string) bool {
	found := false
	for pattern := range strings.SplitSeq(patterns, ",") {
		pattern, negated := strings.CutPrefix(pattern, "!")
		if ok, _ := regexp.MatchString("^"+wildcards.Replace(regexp.QuoteMeta(pattern))+"$", name); ok && negated {
			return false
		} else if ok {
			found = true
		}
	}
	return found
}
