// Package secret keeps credentials out of stored files and off the terminal.
package secret

import (
	"cmp"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	// Shorter values, such as "x" or "EMPTY", are placeholders, and replacing them everywhere would garble any text.
	minLength = 6
	// A shorter credential could be in a model's answer by chance.
	minEchoLength = 12
)

// kind is how sure it is that a value is a secret, and so how widely it is replaced.
type kind int

const (
	credential kind = iota // its name or its form says so
	guessed                // it stands where credentials often do
	inherited              // it is in our environment, and no part of the experiment
)

type entry struct {
	label, value string
	kind         kind
}

// Set is the secrets of one experiment. Fill it first; then it is safe for concurrent use.
type Set struct {
	entries []entry
	public  []string
	// Each replacer covers more than the one before.
	echoes, known, all *strings.Replacer
}

// Public names a part of the experiment that must be stored as it is, such as a model's repo.
// A key that equals one, as "ollama" does, is a placeholder. Call it before any Add.
func (s *Set) Public(text string) { s.public = append(s.public, text) }

// Add makes value a secret. The name, that of its flag or variable, goes into the mark that replaces it.
func (s *Set) Add(name, value string) { s.add(name, value, credential) }

var notInLabel = regexp.MustCompile(`[^A-Z0-9]+`)

func (s *Set) add(name, value string, k kind) {
	value = strings.TrimSpace(value)
	isPublic := func(text string) bool { return text == value || k != credential && strings.Contains(text, value) }
	if len(value) < minLength || mark.MatchString(value) || slices.ContainsFunc(s.entries, func(e entry) bool { return e.value == value }) ||
		slices.ContainsFunc(s.public, isPublic) {
		return
	}
	label := strings.Trim(notInLabel.ReplaceAllString(strings.ToUpper(name), "_"), "_")
	for slices.ContainsFunc(s.entries, func(e entry) bool { return e.label == label }) {
		label += "_"
	}
	s.entries = append(s.entries, entry{label, value, k})
	s.echoes = s.replacer(func(e entry) bool { return e.kind == credential && len(e.value) >= minEchoLength })
	s.known = s.replacer(func(e entry) bool { return e.kind != inherited })
	s.all = s.replacer(func(entry) bool { return true })
	// A log is redacted line by line.
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			s.add(name, line, k)
		}
	}
}

func (s *Set) replacer(covers func(entry) bool) *strings.Replacer {
	marks := map[string]string{}
	for _, e := range slices.Backward(s.entries) {
		if !covers(e) {
			continue
		}
		quoted, _ := json.Marshal(e.value)
		for _, form := range []string{
			e.value, string(quoted[1 : len(quoted)-1]), strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(e.value),
			url.QueryEscape(e.value), url.PathEscape(e.value), base64.StdEncoding.EncodeToString([]byte(e.value)),
		} {
			marks[form] = "[redacted:" + e.label + "]"
		}
	}
	// The longest goes first, so that a secret which contains another is replaced whole.
	var pairs []string
	for _, form := range slices.SortedFunc(maps.Keys(marks), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, form, marks[form])
	}
	return strings.NewReplacer(pairs...)
}

// Echoes replaces only the experiment's long credentials, for a model's output: whatever is replaced changes its score.
func (s *Set) Echoes(text string) string {
	if s == nil || s.entries == nil {
		return text
	}
	return s.echoes.Replace(text)
}

// Known replaces the experiment's secrets and nothing else, for text that must otherwise stay as it is.
func (s *Set) Known(text string) string {
	if s == nil || s.entries == nil {
		return text
	}
	return s.known.Replace(text)
}

// KnownInJSON is Known for the values of a JSON document, which keeps its keys and stays JSON.
func (s *Set) KnownInJSON(document []byte) []byte {
	return jsonToken.ReplaceAllFunc(document, func(token []byte) []byte {
		text := string(token)
		isString := json.Unmarshal(token, &text) == nil
		switch clean := s.Known(text); {
		case clean == text, token[len(token)-1] == ':', !isString && !slices.ContainsFunc(s.entries, func(e entry) bool { return e.value == text }):
			return token
		default:
			quoted, _ := json.Marshal(clean)
			return quoted
		}
	})
}

// A key with its colon, a string, or a number.
var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?|-?[0-9][0-9.eE+-]*`)

var (
	mark     = regexp.MustCompile(`\[redacted:([A-Z0-9_]*)\]`)
	userinfo = regexp.MustCompile(`(://)[^/\s@"'\[]+@`)
	bearer   = regexp.MustCompile(`(?i)\b(bearer\s+|authorization["']?\s*[:=]\s*["']?basic\s+)[A-Za-z0-9_.+/=~-]{6,}`)
	assigned = regexp.MustCompile(`(?i)((?:keys?|token|secret|passw(?:or)?d|credentials?)\\?["']?\s*[:=]\s*\[?\\?["']?|--[\w-]*(?:keys?|token|secret|password)\s+)([^\s"'\\,;&)\[\]}<]{6,})`)
)

// Redact also replaces the environment's secrets, and whatever has the look of a credential, for text that a server or a library wrote.
func (s *Set) Redact(text string) string {
	if s != nil && s.entries != nil {
		text = s.all.Replace(text)
	}
	text = issued.ReplaceAllString(text, "[redacted]")
	text = userinfo.ReplaceAllString(text, "$1[redacted]@")
	text = bearer.ReplaceAllString(text, "$1[redacted]")
	var out strings.Builder
	last := 0
	for _, match := range assigned.FindAllStringSubmatchIndex(text, -1) {
		value := text[match[4]:match[5]]
		// Servers log token ids and counts all the time.
		if strings.Trim(value, "0123456789.") == "" || strings.HasPrefix(value, "redacted") {
			continue
		}
		out.WriteString(text[last:match[4]] + "[redacted]")
		last = match[5]
	}
	return out.String() + text[last:]
}

// Restore fills in each mark that Known left, from lookup, and lists the labels that lookup had no value for.
func Restore(text string, lookup func(label string) (string, bool)) (restored string, missing []string) {
	restored = mark.ReplaceAllStringFunc(text, func(found string) string {
		label := mark.FindStringSubmatch(found)[1]
		value, ok := lookup(label)
		if !ok && !slices.Contains(missing, label) {
			missing = append(missing, label)
		}
		return value
	})
	return restored, missing
}

// Checks gives, by label, a salted, slow and short hash of each value that was only guessed to be a secret.
// Such a value may be a setting, whose change must be noticed. A credential may change freely, and has no check.
func (s *Set) Checks(salt string) map[string]string {
	checks := map[string]string{}
	for _, e := range s.entries {
		if e.kind == guessed {
			sum, _ := pbkdf2.Key(sha256.New, e.value, []byte(salt), 100_000, 4)
			checks[e.label] = fmt.Sprintf("%x", sum)
		}
	}
	return checks
}
