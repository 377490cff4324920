package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"assay/internal/lib/tabular"
	"assay/internal/lib/words"
)

// A document is a JSON file of sessions, as against a table of rows.
type document int

const (
	table document = iota
	wekaDocument
	spansDocument
)

func (d document) String() string {
	return [...]string{"a table of rows", "an agent's trace", "OpenTelemetry spans"}[d]
}

// mostDocumentBytes bounds a file that is read whole.
const mostDocumentBytes = 1 << 30

// documentOf tells by a file's start. One that cannot be read is left to the reader of tables, which says why.
func documentOf(path string) (_ document, start string) {
	start = tabular.Start(path)
	if text := strings.TrimSpace(start); strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		switch parsed := gjson.Parse(text); {
		case isWeka(parsed):
			return wekaDocument, start
		case isSpans(parsed):
			return spansDocument, start
		}
	}
	return table, start
}

// readDocuments reads the files side by side, and returns the first error in their order.
func readDocuments[T any](paths []string, read func(path string, text []byte) (T, error)) ([]T, error) {
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	results, errs := make([]T, len(paths)), make([]error, len(paths))
	for i, path := range paths {
		group.Go(func() error {
			var text []byte
			if text, errs[i] = tabular.Document(path, mostDocumentBytes); errs[i] == nil {
				results[i], errs[i] = read(path, text)
			}
			return errs[i]
		})
	}
	if group.Wait() != nil {
		return nil, errs[slices.IndexFunc(errs, func(err error) bool { return err != nil })]
	}
	return results, nil
}

func lineAt(text []byte, offset int64) int {
	return 1 + bytes.Count(text[:min(offset, int64(len(text)))], []byte("\n"))
}

// jsonError words what a decoder said of the value that begins at from.
func jsonError(path string, text []byte, from int64, err error) error {
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s:%d: %s cannot be of type %s; correct it", path, lineAt(text, from+e.Offset), e.Field, e.Value)
	}
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s:%d: this is not JSON (%w); correct it, or export the file again", path, lineAt(text, e.Offset), err)
	}
	return fmt.Errorf("%s is damaged or cut short (%s); copy or export it again", path, err.Error())
}

func readWekaFiles(name string, paths []string) (*Workload, error) {
	files, err := readDocuments(paths, readWeka)
	if err != nil {
		return nil, err
	}
	w := &Workload{}
	var prompts [][]callBlocks
	var models []string
	global := false
	for _, f := range files {
		for i, s := range f.sessions {
			if shares := f.prompts[i] != nil; shares && global && f.blockSizes[i] != w.BlockTokens {
				return nil, fmt.Errorf("%s has blocks of %d tokens, and shares their ids with sessions whose blocks have %d; keep one size", s.Name, f.blockSizes[i], w.BlockTokens)
			} else if shares || !global {
				w.BlockTokens, global = f.blockSizes[i], shares
			}
			w.AddSession(s, 0)
		}
		prompts, models, w.Dropped = append(prompts, f.prompts...), append(models, f.models...), w.Dropped+f.dropped
	}
	if w.Sessions == nil {
		return nil, fmt.Errorf("%s has no request with tokens both in and out", name)
	}
	w.linkAcross(prompts)
	w.noteModels(models)
	return w, nil
}

func (w *Workload) noteModels(models []string) {
	if n := len(slices.Compact(slices.Sorted(slices.Values(models)))); n > 1 {
		w.Notes = append(w.Notes, fmt.Sprintf("the requests went to %s, and all are sent to the cell's", words.Plural(n, "model")))
	}
}
