package secret

import (
	"encoding/base64"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	camelHump  = regexp.MustCompile(`([a-z])([A-Z])`)
	secretName = regexp.MustCompile(`(?i)(^|[^a-z])(\w*key|(api|access|auth|hf)?token|\w*secret\w*|pass(word|wd|phrase)?|credentials?|auth(orization)?|cookie|sig(nature)?)($|[^a-z])`)
	// These name where a secret is kept, or a token of the model's.
	notSecret = regexp.MustCompile(`(?i)(file|path|dir|env|limit|budget|count)$|(^|[^a-z])(max|eos|bos|pad|stop|per)[^a-z]`)
	setting   = regexp.MustCompile(`^(CUDA|NCCL|NVIDIA|HIP|ROCR|OMP|MKL|OPENBLAS|GGML|LLAMA|OLLAMA|VLLM|SGLANG|PYTORCH|TORCH|TRITON|TOKENIZERS|TRANSFORMERS|HF|LC|LANG|TZ)(_|$)`)
	numeric   = regexp.MustCompile(`^[0-9.,: -]*$`)
	header    = regexp.MustCompile(`^([\w-]+)(?:=|: *)(?:(?i:bearer|basic) +)?(.+)$`)
)

// Sensitive reports whether a flag, field or variable of this name holds a credential.
func Sensitive(name string) bool {
	name = camelHump.ReplaceAllString(name, "${1}_$2")
	return secretName.MatchString(name) && !notSecret.MatchString(name)
}

// Scan adds the credentials that any text may have inside it: issued keys, and those of a URL.
func (s *Set) Scan(text string) {
	for _, key := range issued.FindAllString(text, -1) {
		s.Add("key", key)
	}
	for _, address := range anyURL.FindAllStringSubmatch(text, -1) {
		// The text is taken as written, not decoded, since that is how it stands in the source.
		if credentials := address[1]; credentials != "" {
			user, password, _ := strings.Cut(credentials, ":")
			s.Add("url_credentials", credentials)
			s.Add("url_credentials", base64.StdEncoding.EncodeToString([]byte(credentials)))
			s.Add("url_password", password)
			s.Add("url_password", unescape(password))
			if password == "" {
				s.Add("url_user", user)
			}
		}
		for pair := range strings.SplitSeq(address[2], "&") {
			if name, value, _ := strings.Cut(pair, "="); Sensitive(name) || !strings.Contains(name, "version") && len(value) >= 12 {
				s.Add("url_"+name, value)
				s.Add("url_"+name, unescape(value))
			}
		}
	}
}

// AddArgs adds the values of a command line's sensitive flags and assignments.
func (s *Set) AddArgs(args []string) {
	flag := ""
	for _, arg := range args {
		s.Scan(arg)
		if match := header.FindStringSubmatch(arg); match != nil && Sensitive(match[1]) {
			s.Add(match[1], match[2])
			flag = ""
		} else if strings.HasPrefix(arg, "-") {
			flag = arg
		} else if Sensitive(flag) {
			s.Add(flag, arg)
			for part := range strings.SplitSeq(arg, ",") {
				s.Add(flag, part)
			}
		}
	}
}

// AddEnv adds a variable that an experiment sets. Its name need not give a credential away,
// so every value counts but numbers, paths and the settings of well-known runtimes.
func (s *Set) AddEnv(name, value string) {
	s.Scan(value)
	plain := setting.MatchString(name) || numeric.MatchString(value) || len(value) < 8 ||
		strings.HasPrefix(value, "/") || strings.HasPrefix(value, "./") || strings.Contains(value, "://")
	if Sensitive(name) || !plain {
		s.Add(name, value)
	}
}

// AddInherited adds the sensitive variables of an environment, which a launched server could print.
func (s *Set) AddInherited(environ []string) {
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		if name, value, _ := strings.Cut(entry, "="); Sensitive(name) && len(value) >= 8 && !strings.HasPrefix(value, "/") {
			s.Add(name, value)
		}
	}
}

// AddFields adds what decoded JSON holds under sensitive names.
func (s *Set) AddFields(name string, value any) {
	switch v := value.(type) {
	case string:
		if s.Scan(v); Sensitive(name) {
			s.Add(name, v)
		}
	case []any:
		for _, item := range v {
			s.AddFields(name, item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			s.AddFields(key, v[key])
		}
	}
}

var anyURL = regexp.MustCompile(`[a-zA-Z][a-zA-Z0-9+.-]*://(?:([^/\s"?]*)@)?[^\s"?]*(?:\?([^\s"#]*))?`)

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
