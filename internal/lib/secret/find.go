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
	secretName = regexp.MustCompile(`(?i)(^|[^a-z])(\w*keys?|(api|access|auth|hf)?token|(api|access|auth)[_-]?tokens|\w*secret\w*|pass(words?|wd|phrase)?|credentials?|auth(orization)?|cookie|sig(nature)?)($|[^a-z])`)
	// These name where a secret is kept, or a token of the model's.
	notSecret = regexp.MustCompile(`(?i)(file|path|dir|env|limit|budget|count)$|(^|[^a-z])(max|eos|bos|pad|stop|per)[^a-z]`)
	setting   = regexp.MustCompile(`^(CUDA|NCCL|NVIDIA|HIP|ROCR|OMP|MKL|OPENBLAS|GGML|LLAMA|OLLAMA|VLLM|SGLANG|PYTORCH|TORCH|TRITON|TOKENIZERS|TRANSFORMERS|HF|LC|LANG|TZ)(_|$)`)
	numeric   = regexp.MustCompile(`^[0-9.,: -]*$`)
	pair      = regexp.MustCompile(`^([\w-]+)(?:=|: *)(?:(?i:bearer|basic) +)?(.+)$`)
	issued    = regexp.MustCompile(`\b(?:(?:sk-|glpat-|xox[abp]-|nvapi-)[\w-]{12,}|(?:hf|gh[pousr]|gsk)_[A-Za-z0-9]{16,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|eyJ[\w-]{10,}\.[\w.-]{20,})`)
	urlUser   = regexp.MustCompile(`://([^/\s"?]*)@`)
	urlQuery  = regexp.MustCompile(`[?&]([\w.-]+)=([^\s"'&#]+)`)
	login     = regexp.MustCompile(`\s(-[PpucAX]|--user)[ =]?("[^"]*"|'[^']*'|\S+)`)
	shellWord = regexp.MustCompile(`"[^"]*"|'[^']*'|[^\s;|&]+`)
)

// Sensitive reports whether a flag, field or variable of this name holds a credential.
func Sensitive(name string) bool {
	name = camelHump.ReplaceAllString(name, "${1}_$2")
	return secretName.MatchString(name) && !notSecret.MatchString(name)
}

// Scan adds the credentials that any text may have inside it: issued keys, and those of a URL.
// They are taken as written as well as decoded, since the first is how they stand in the source.
func (s *Set) Scan(text string) {
	for _, key := range issued.FindAllString(text, -1) {
		s.Add("key", key)
	}
	for _, match := range urlUser.FindAllStringSubmatch(text, -1) {
		_, password, _ := strings.Cut(match[1], ":")
		s.Add("url_credentials", match[1])
		s.Add("url_credentials", base64.StdEncoding.EncodeToString([]byte(unescape(match[1]))))
		s.Add("url_password", password)
		s.Add("url_password", unescape(password))
	}
	s.addQuery(text, credential, func(name, _ string) bool { return Sensitive(name) })
}

// AddURL is Scan for a server's address, where any long value of the query may be a key.
func (s *Set) AddURL(address string) {
	s.Scan(address)
	s.addQuery(address, guessed, func(name, value string) bool { return !strings.Contains(name, "version") && len(value) >= 12 })
}

func (s *Set) addQuery(text string, k kind, counts func(name, value string) bool) {
	for _, match := range urlQuery.FindAllStringSubmatch(text, -1) {
		if name, value := match[1], match[2]; counts(name, value) {
			s.add("url_"+name, value, k)
			s.add("url_"+name, unescape(value), k)
		}
	}
}

// AddArgs adds the values of a command line's sensitive flags and assignments, also inside an argument that is a command line itself.
func (s *Set) AddArgs(args []string) {
	flag := ""
	for _, arg := range args {
		s.Scan(arg)
		match := pair.FindStringSubmatch(arg)
		switch words := shellWord.FindAllString(arg, -1); {
		case len(words) > 1 && !Sensitive(flag) && (match == nil || !Sensitive(match[1]) || strings.Contains(match[2], " ")):
			for i := range words {
				words[i] = strings.Trim(words[i], `"'`)
			}
			s.AddArgs(words)
		case match != nil && Sensitive(match[1]):
			s.Add(match[1], strings.Trim(match[2], `"'`))
			flag = ""
		case strings.HasPrefix(arg, "-"):
			if flag = arg; match != nil {
				flag = ""
				s.AddArgs(match[2:])
			}
		case Sensitive(flag):
			s.Add(flag, arg)
			for part := range strings.SplitSeq(arg, ",") {
				s.Add(flag, part)
			}
		}
	}
}

// AddLogins adds the passwords that ipmitool, curl and the SNMP tools take under one-letter flags, which mean other things to other programs.
func (s *Set) AddLogins(args []string) {
	line := strings.Join(args, " ")
	for _, match := range login.FindAllStringSubmatch(line, -1) {
		if flag, value := match[1], strings.Trim(match[2], `"'`); flag != "-c" || strings.Contains(line, "snmp") && !strings.Contains(value, "snmp") {
			if _, password, found := strings.Cut(value, ":"); found && (flag == "-u" || flag == "--user") {
				value = password
			}
			s.Add("login", value)
		}
	}
}

// AddEnv adds a variable that an experiment sets. Its name need not give a credential away,
// so every value counts but numbers, paths and the settings of well-known runtimes.
func (s *Set) AddEnv(name, value string) {
	if Sensitive(name) {
		s.Add(name, value)
	}
	s.AddArgs([]string{value})
	if !setting.MatchString(name) && !numeric.MatchString(value) && len(value) >= 8 &&
		!strings.HasPrefix(value, "/") && !strings.HasPrefix(value, "./") && !strings.Contains(value, "://") {
		s.add(name, value, guessed)
	}
}

// AddInherited adds the sensitive variables of an environment, which a launched server could print.
func (s *Set) AddInherited(environ []string) {
	for _, entry := range slices.Sorted(slices.Values(environ)) {
		if name, value, _ := strings.Cut(entry, "="); Sensitive(name) && len(value) >= 8 && !strings.HasPrefix(value, "/") {
			s.add(name, value, inherited)
		}
	}
}

// AddFields adds what decoded JSON holds under sensitive names.
func (s *Set) AddFields(name string, value any) {
	Walk(name, value, func(name, text string) {
		if s.Scan(text); Sensitive(name) {
			s.Add(name, text)
		}
	})
}

// Walk visits each string of decoded JSON, in order, with the name of the field that holds it.
func Walk(name string, value any, visit func(name, text string)) {
	switch v := value.(type) {
	case string:
		visit(name, v)
	case []any:
		for _, item := range v {
			Walk(name, item, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			Walk(key, v[key], visit)
		}
	}
}

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		return plain
	}
	return text
}
