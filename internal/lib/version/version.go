// Package version says which build this is.
package version

import (
	"runtime/debug"
	"strconv"
	"strings"
)

// release is set by the Makefile, from git.
var release string

// archived is filled in by `git archive`, with the nearest tag and the commit.
const archived = "$Format:%(describe:tags=true,match=v[0-9]*) %h$"

// Tool is assay's own version: a tag, a commit, or "dev" for a source that names neither.
func Tool() string { return firstKnown(release + " " + archived) }

func firstKnown(candidates string) string {
	for word := range strings.FieldsSeq(candidates) {
		if !strings.Contains(word, "%") {
			return word
		}
	}
	return "dev"
}

// DuckDB is the version of the engine that is linked in. Its Go module spells 1.5.6 as v2.10506.0.
func DuckDB() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range build.Deps {
			if parts := strings.Split(dep.Version, "."); dep.Path == "github.com/duckdb/duckdb-go/v2" && len(parts) > 1 {
				if n, err := strconv.Atoi(parts[1]); err == nil {
					return strconv.Itoa(n/10000) + "." + strconv.Itoa(n/100%100) + "." + strconv.Itoa(n%100)
				}
			}
		}
	}
	return "unknown"
}
