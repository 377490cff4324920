package tabular

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/charset"
)

// IsPlainText reports whether the file's name says that it has lines, not records.
func IsPlainText(path string) bool { return extension(path) == ".txt" }

// OpenLines reads a text file as one column, with a record for each line that is not blank.
func OpenLines(path string, encoding charset.Encoding) (*Reader, error) {
	file, err := openFile(path)
	if err != nil {
		return nil, err
	}
	return newReader(path, file, encoding, []Column{{Named: "line"}}, openLines)
}

func openLines(path string, file input, encoding charset.Encoding, _ *matcher) (source, error) {
	content, _, err := unpack(path, file)
	if err != nil {
		return nil, err
	}
	return &lineSource{path: path, encoding: encoding, text: decode(content, encoding)}, nil
}

type lineSource struct {
	path     string
	encoding charset.Encoding
	text     *bufio.Reader
	line     int
}

func (*lineSource) names() []string { return []string{"line"} }

func (*lineSource) present() []int { return []int{0} }

func (l *lineSource) where() string { return fmt.Sprintf(":%d", l.line) }

func (l *lineSource) next() ([]Value, error) {
	for {
		text, err := l.text.ReadString('\n')
		l.line++
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, unreadable(l.path, err)
		case strings.ContainsRune(text, 0):
			return nil, notText(l.path, l.encoding)
		case !blank(text):
			return []Value{{Text, strings.TrimSpace(text)}}, nil
		case err != nil:
			return nil, err
		}
	}
}

// HoldsLines reports whether the file is plain text by its content as well as its name. Excel saves
// tables as .txt, and so do people JSON. The first of the columns is the one that a line stands for.
func HoldsLines(path string, encoding charset.Encoding, columns ...Column) bool {
	if !IsPlainText(path) {
		return false
	}
	r, err := OpenLines(path, encoding)
	if err != nil {
		return true
	}
	defer r.Close()
	var lines []string
	for len(lines) < mostTitleLines && r.Next() {
		lines = append(lines, r.value(0).Text)
	}
	return len(lines) == 0 || !areJSON(lines) && !areTable(lines, newMatcher(columns))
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

func areTable(lines []string, wanted *matcher) bool {
	isHeader := func(line, separator string) bool {
		found, _ := wanted.fit(strings.Split(line, separator))
		// A sentence has a space after its commas.
		return found > 0 && strings.Contains(line, separator) && !strings.Contains(line, separator+" ")
	}
	tabs := strings.Count(lines[0], "\t")
	return len(wanted.candidates(lines[:1])[0]) > 0 ||
		isHeader(lines[0], ",") || isHeader(lines[0], ";") || isHeader(lines[0], "|") ||
		slices.ContainsFunc(lines, func(line string) bool { return isHeader(line, "\t") }) ||
		tabs > 0 && len(lines) > 1 && !slices.ContainsFunc(lines, func(line string) bool { return strings.Count(line, "\t") != tabs })
}
