// Package secret keeps credentials out of stored files and off the terminal.
package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Shorter values, such as "x" or "EMPTY", are placeholders, and replacing them everywhere would garble any text.
const minLength = 6

// Set is the secrets of one experiment. Fill it first; then it is safe for concurrent use.
type Set struct {
	labels   map[string]string
	forms    map[string]string
	replacer *strings.Replacer
}

var notInLabel = regexp.MustCompile(`[^A-Z0-9]+`)

// Add makes value a secret. The name, that of its flag or variable, goes into the mark that replaces it.
func (s *Set) Add(name, value string) {
	if value = strings.TrimSpace(value); len(value) < minLength || s.forms[value] != "" || mark.MatchString(value) {
		return
	}
	if s.labels == nil {
		s.labels, s.forms = map[string]string{}, map[string]string{}
	}
	label := strings.Trim(notInLabel.ReplaceAllString(strings.ToUpper(name), "_"), "_")
	for s.labels[label] != "" {
		label += "_"
	}
	s.labels[label] = value
	quoted, _ := json.Marshal(value)
	for _, form := range []string{
		value, string(quoted[1 : len(quoted)-1]), strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value),
		url.QueryEscape(value), url.PathEscape(value), base64.StdEncoding.EncodeToString([]byte(value)),
	} {
		s.forms[form] = "[redacted:" + label + "]"
	}
	// The longest goes first, so that a secret which contains another is replaced whole.
	var pairs []string
	for _, form := range slices.SortedFunc(maps.Keys(s.forms), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
		pairs = append(pairs, form, s.forms[form])
	}
	s.replacer = strings.NewReplacer(pairs...)
	// A log is redacted line by line.
	if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			s.Add(name, line)
		}
	}
}

// Known replaces the set's secrets and nothing else, for text that must otherwise stay as it is.
func (s *Set) Known(text string) string {
	if s == nil || s.replacer == nil {
		return text
	}
	return s.replacer.Replace(text)
}

var (
	mark     = regexp.MustCompile(`\[redacted:([A-Z0-9_]*)\]`)
	issued   = regexp.MustCompile(`\b(?:sk-|hf_|gh[pousr]_|glpat-|xox[abp]-|nvapi-|gsk_|AKIA|AIza|eyJ)[A-Za-z0-9_.-]{12,}`)
	userinfo = regexp.MustCompile(`(://)[^/\s@"'\[]+@`)
	bearer   = regexp.MustCompile(`(?i)\b(bearer\s+|authorization["']?\s*[:=]\s*["']?basic\s+)[A-Za-z0-9_.+/=~-]{6,}`)
	assigned = regexp.MustCompile(`(?i)((?:key|token|secret|passw(?:or)?d|credentials?)\\?["']?\s*[:=]\s*\[?\\?["']?|--[\w-]*(?:key|token|secret|password)\s+)([^\s"'\\,;&)\[\]}<]{6,})`)
)

// Redact also replaces whatever has the look of a credential, for text that a server or a library wrote.
func (s *Set) Redact(text string) string {
	text = s.Known(text)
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
