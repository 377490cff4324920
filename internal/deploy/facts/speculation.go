package facts

import (
	"regexp"
	"strings"
)

// speculating matches the flags by which vLLM, SGLang and llama.cpp turn speculative decoding on.
var speculating = regexp.MustCompile(`^(--speculative-(config|model|algo|algorithm)\b.*|--spec-(type|default|draft-model|draft-hf)|--(model|hf-repo)-draft|-md|-hfr?d)$`)

// speculation names the flag that has a server speculate, or is "". It stands in where a server does not count its drafts.
func speculation(args []string) string {
	for i, arg := range args {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(args) {
			value = args[i+1]
		}
		if speculating.MatchString(strings.ReplaceAll(flag, "_", "-")) && !strings.EqualFold(value, "none") {
			return flag
		}
	}
	return ""
}
