package tabular

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// HoldsLines reports whether the file is plain text by its content as well as its name. Excel saves
// tables as .txt, and so do people JSON. The first of the columns is the one that a line stands for.
func HoldsLines(path string, columns ...Column) bool {
	if !IsPlainText(path) {
		return false
	}
	r, err := OpenLines(path)
	if err != nil {
		return true
	}
	defer r.Close()
	var lines []string
	for len(lines) < mostTitleLines && r.Next() {
		lines = append(lines, r.value(0).Text)
	}
	return len(lines) == 0 || !areJSON(lines) && !areTable(lines, columns)
}

func areJSON(lines []string) bool {
	whole := 0
	for _, line := range lines {
		if (line[0] == '{' || line[0] == '[') && gjson.Valid(line) {
			whole++
		}
	}
	return 2*whole > len(lines) || slices.Contains([]string{"[", "{", "[{"}, lines[0]) || strings.HasPrefix(lines[0], `[{"`)
}

func areTable(lines []string, columns []Column) bool {
	isHeader := func(line, separator string) bool {
		found, _ := fit(columns, strings.Split(line, separator))
		// A sentence has a space after its commas.
		return found > 0 && strings.Contains(line, separator) && !strings.Contains(line, separator+" ")
	}
	tabs := strings.Count(lines[0], "\t")
	return len(columns[0].candidates(lines[:1])) > 0 ||
		isHeader(lines[0], ",") || isHeader(lines[0], ";") || isHeader(lines[0], "|") ||
		slices.ContainsFunc(lines, func(line string) bool { return isHeader(line, "\t") }) ||
		tabs > 0 && len(lines) > 1 && !slices.ContainsFunc(lines, func(line string) bool { return strings.Count(line, "\t") != tabs })
}
