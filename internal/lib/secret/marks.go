package secret

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"fmt"
	"slices"
)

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
