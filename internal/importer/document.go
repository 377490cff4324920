package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"

	"assay/internal/lib/tabular"
)

// maxDocument bounds a file that is read whole.
const maxDocument = 2 << 30

// documents decodes each JSON value of a file. What names the file that is expected, for messages.
func documents[T any](path, what string) ([]T, error) {
	text, err := tabular.Document(path, maxDocument)
	if err != nil {
		return nil, err
	}
	values, err := decodeAll[T](text)
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		text = withoutInfinities(text)
		values, err = decodeAll[T](text)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:min(syntax.Offset, int64(len(text)))], []byte("\n"))
		return nil, fmt.Errorf("%s:%d: not JSON (%w); give %s", path, line, err, what)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, fmt.Errorf("%s has an unexpected %s at %q; give %s", path, mismatch.Value, "."+mismatch.Field, what)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is cut short (%w); copy it again", path, err)
	}
	return values, nil
}

func decodeAll[T any](text []byte) ([]T, error) {
	var values []T
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var value T
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

var stringOrInfinity = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// withoutInfinities makes null of the numbers that Python writes and JSON lacks.
func withoutInfinities(text []byte) []byte {
	return stringOrInfinity.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return []byte("null")
	})
}

// summary decodes the file of settings that a tool leaves beside its results. It is nil if there is none.
func summary[T any](b *Benchmark, path, what string) (*T, error) {
	values, err := documents[T](path, what)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case len(values) != 1:
		return nil, fmt.Errorf("%s is not %s; move it away", path, what)
	}
	b.Summary = path
	return &values[0], nil
}
