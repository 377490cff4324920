package cue

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"assay/internal/spec"
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	headerName   = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

func (c *checker) engine(name string, e *spec.Engine) {
	if c.seen["engine "+name] {
		return
	}
	c.seen["engine "+name] = true
	for _, fact := range slices.Sorted(maps.Keys(e.Facts)) {
		source, path := e.Facts[fact], at("engines", name, "facts", fact)
		if (source.Route == "") != (source.Path == "") || source.Route+source.Log == "" {
			c.refuse(path, "needs route and path, or log")
		}
		if pattern, err := regexp.Compile(source.Log); err != nil {
			c.refuse(append(path, "log"), "%v", err)
		} else if source.Log != "" && pattern.NumSubexp() != 1 {
			c.refuse(append(path, "log"), "needs one group, around the value; write any other as (?:...)")
		}
	}
	if e.CutsPrompts != nil {
		if _, err := regexp.Compile(e.CutsPrompts.Log); err != nil {
			c.refuse(at("engines", name, "cutsPrompts", "log"), "%v", err)
		}
	}
}

// credentials never quotes what it refuses: the usual mistake is to write the secret itself.
func (c *checker) credentials(cell *spec.Cell) {
	s := cell.Serving
	if s.APIKeyEnv != "" && !variableName.MatchString(s.APIKeyEnv) {
		c.refuse(cell.Path("serving", "apiKeyEnv"), "must be the name of an environment variable, not the key")
	}
	taken := map[string]bool{"authorization": s.APIKeyEnv != ""}
	for _, header := range slices.Sorted(maps.Keys(s.HeadersEnv)) {
		path, name := cell.Path("serving", "headersEnv", header), strings.ToLower(header)
		switch {
		case !headerName.MatchString(header):
			c.refuse(cell.Path("serving", "headersEnv"), `has a label that is no header's name; write "X-Api-Key": "VARIABLE"`)
		case !variableName.MatchString(s.HeadersEnv[header]):
			c.refuse(path, "must be the name of an environment variable, not the header's value")
		case name == "content-length" || name == "transfer-encoding":
			c.refuse(path, "is set for each request; remove it")
		case taken[name]:
			c.refuse(path, "is also set by apiKeyEnv, or in another letter case; keep one")
		}
		taken[name] = true
	}
	switch t := s.TLS; {
	case t == nil:
	case !strings.HasPrefix(strings.ToLower(s.URL), "https://"):
		c.refuse(cell.Path("serving", "tls"), `applies only to a url that starts with "https://"`)
	case t.KeyFile != "" && t.CertFile == "":
		c.refuse(cell.Path("serving", "tls", "keyFile"), "needs certFile")
	case t.SkipVerify && t.CAFile != "":
		c.refuse(cell.Path("serving", "tls", "caFile"), "has no effect under skipVerify; remove one of them")
	}
}
