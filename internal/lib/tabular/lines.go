package tabular

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
)

// IsPlainText reports whether the file's name says that it has lines, not records.
func IsPlainText(path string) bool { return extension(path) == ".txt" }

// OpenLines reads a text file as one column, with a record for each line that is not blank.
func OpenLines(path string) (*Reader, error) {
	r := &Reader{path: path, bound: []binding{{name: "line"}}, styles: make([]style, 1), named: 1}
	content, _, err := r.openBytes()
	if err == nil {
		err = r.refuseForeign(content)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	r.src = &lineSource{path: path, text: decode(content)}
	return r, nil
}

type lineSource struct {
	path string
	text *bufio.Reader
	line int
}

func (*lineSource) names() []string { return []string{"line"} }

func (l *lineSource) where() string { return fmt.Sprintf(":%d", l.line) }

func (l *lineSource) next() ([]Value, error) {
	for {
		text, err := l.text.ReadString('\n')
		l.line++
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return nil, unreadable(l.path, err)
		case strings.ContainsRune(text, 0):
			return nil, fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", l.path)
		case !blank(text):
			return []Value{{Text, strings.TrimSpace(text)}}, nil
		case err != nil:
			return nil, err
		}
	}
}
