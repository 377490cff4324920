package traffic

import (
	"regexp"
	"slices"
	"strings"

	"assay/internal/request"
)

// Servers agree on no code for a refused field, so the names in their message decide.
var (
	capFields   = []string{"max_tokens", "max_completion_tokens", "max_output_tokens"}
	usageFields = []string{"stream_options", "include_usage"}
	forceFields = []string{"ignore_eos", "min_tokens"}
	cacheFields = []string{"cache_salt", "cache_prompt"}
	// unsendable fields are refused whatever the cap.
	unsendable = slices.Concat(usageFields, forceFields, cacheFields, []string{"temperature"})

	// These tell the refusal of a field from that of its value.
	noSuchField = regexp.MustCompile(`(?i)unsupported|unknown|unrecogni[sz]ed|unexpected|deprecated|instead|\buse\b|extra |not (supported|permitted|allowed|accepted)|not support\b`)
	outOfRange  = regexp.MustCompile(`(?i)minimum|maximum|at (least|most)|[<>]=|(greater|less|more) than|or (more|higher|greater)|too (low|small|large)|between \d`)
)

// namedField is the first of the fields that a message names, or "".
func namedField(message string, fields []string) string {
	message = strings.ToLower(message)
	for _, field := range fields {
		if strings.Contains(message, field) {
			return field
		}
	}
	return ""
}

func refusesCapField(message string) bool {
	return namedField(message, capFields) != "" && noSuchField.MatchString(message) && !outOfRange.MatchString(message)
}

// Remedy is a postscript to the error of a refused request, which names the setting that mends it. It is "" if none is known.
func Remedy(r request.Result) string {
	switch {
	case !refused(r):
		return ""
	case namedField(r.Error, forceFields) != "":
		return "; set forceLength: false in the serving entry"
	case namedField(r.Error, cacheFields) != "":
		return `; set engine: "openai" in the serving entry, which sends no such field`
	case namedField(r.Error, usageFields) != "":
		return "; set body: stream_options: null in the serving entry"
	case namedField(r.Error, []string{"temperature"}) != "":
		return "; set body.temperature in the serving entry to a value that the server takes"
	case refusesCapField(r.Error):
		return "; set capField in the serving entry to the field that the server takes"
	case namedField(r.Error, capFields) != "":
		return "; check the workload's output lengths, and maxOutput"
	}
	return ""
}
