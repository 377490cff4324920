package words

import (
	"regexp"
	"strings"
)

var wildcards = strings.NewReplacer(`\*`, ".*", `\?`, ".", `\[!`, "[^", `\[`, "[", `\]`, "]", ",", "|")

// CellPattern holds a cell's name, or any run of its parts, against comma-separated globs. With none it takes every cell.
func CellPattern(globs string) (matches func(cell string) bool) {
	pattern, err := regexp.Compile("(^|/)(" + wildcards.Replace(regexp.QuoteMeta(globs)) + ")(/|$)")
	return func(cell string) bool { return globs == "" || err == nil && pattern.MatchString(cell) }
}
