package gitinfo

import (
	"regexp"
	"strings"
)

var (
	remoteURL = regexp.MustCompile(`^([\w+.:-]+://)(?:([^/?#]*)@)?((?:[\w.-]*|\[[\w:.%]+\])(?::\d+)?)(?:(/[^?#@]*)(?:[?#].*)?)?$`)
	remoteSCP = regexp.MustCompile(`^()(?:([^/?#]*)@)?([\w.-]+)(:[^?#@:]*)(?:[?#][^@]*)?$`)
)

// withoutCredentials removes whatever in a remote's address could be a secret. An address that it cannot take
// apart with certainty, such as one with a slash in its password, is withheld whole.
func withoutCredentials(address string) string {
	form := remoteSCP
	if strings.Contains(address, "://") {
		form = remoteURL
	} else if !strings.ContainsAny(address, ":@?") {
		return address // a folder
	}
	m := form.FindStringSubmatch(address)
	if m == nil {
		return ""
	}
	scheme, user, host, path := m[1], m[2], m[3], m[4]
	// A token can stand where a user name does. The name "git" is none, and SSH needs it.
	if user == "git" {
		host = "git@" + host
	}
	return scheme + host + path
}
