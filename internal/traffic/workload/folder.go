package workload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"assay/internal/lib/tabular"
	"assay/internal/lib/words"
)

var dataEndings = []string{".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".parquet", ".txt"}

// Files is a file itself, or the data files in a folder, in the order of their names.
func Files(path string) ([]string, error) {
	paths, _, err := listFiles(path)
	return paths, err
}

// listFiles also counts the folders within, which are not read.
func listFiles(path string) (paths []string, folders int, err error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, 0, nil //nolint:nilerr // opening the file says what is wrong
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		name := strings.TrimSuffix(strings.ToLower(entry.Name()), ".gz")
		stem := strings.TrimSuffix(name, filepath.Ext(name))
		switch {
		case strings.HasPrefix(name, "."), slices.Contains([]string{"readme", "license", "licence", "notice"}, stem):
		case entry.IsDir():
			folders++
		case slices.Contains(dataEndings, filepath.Ext(name)):
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	if err == nil && paths == nil {
		err = fmt.Errorf("%s is a folder with no data file in it; it needs some whose names end in %s", path, strings.Join(dataEndings, ", "))
	}
	return paths, folders, err
}

// readFiles reads a file or a folder. Unless documents is nil, it is given any files that are not tables.
func readFiles(path string, tables func(path string) (*Workload, error), documents func(kind document, paths []string) (*Workload, error)) (w *Workload, err error) {
	paths, folders, err := listFiles(path)
	if err != nil {
		return nil, err
	}
	kind, err := kindOf(paths)
	switch {
	case documents == nil || err == nil && kind == table:
		w, err = readTables(paths, tables)
	case err == nil:
		w, err = documents(kind, paths)
	}
	if err == nil && folders > 0 {
		w.Notes = append(w.Notes, fmt.Sprintf("the folder holds %s, whose files are not read", words.Plural(folders, "other folder")))
	}
	return w, err
}

// kindOf is what all the files are. A JSON file that shows nothing may be a document that is damaged or has no request, and its reader can tell.
func kindOf(paths []string) (kind document, err error) {
	kinds := make([]document, len(paths))
	for i, path := range paths {
		var start string
		if kinds[i], start = documentOf(path); kinds[i] == table && len(paths) > 1 && strings.TrimSpace(start) == "" {
			if _, err := tabular.Document(path, mostDocumentBytes); err != nil && !strings.HasSuffix(strings.ToLower(path), ".parquet") {
				return table, err
			}
		}
		if kinds[i] != kinds[0] {
			return table, fmt.Errorf("%s holds %s, and %s holds %s; keep one kind in the folder", paths[0], kinds[0], path, kinds[i])
		}
	}
	return kinds[0], nil
}

// readTables lays the files end to end. Their ids of sessions and blocks are each file's own.
func readTables(paths []string, read func(path string) (*Workload, error)) (*Workload, error) {
	w, err := read(paths[0])
	if err != nil || len(paths) == 1 {
		return w, err
	}
	for i, path := range paths[1:] {
		more, err := read(path)
		if err != nil {
			return nil, err
		}
		if err := w.join(more, uint64(i+1)); err != nil {
			return nil, fmt.Errorf("%s %w, unlike the files before it; keep one kind in the folder", path, err)
		}
	}
	if w.Scripts != nil && w.Sessions != nil {
		w.linkTexts()
	}
	if w.Duration() > 0 {
		w.Notes = append(w.Notes, "each file's times are taken to follow on from the last of the file before it, in the order of their names")
	}
	return w, nil
}

func (w *Workload) join(more *Workload, file uint64) error {
	if (w.Sessions == nil) != (more.Sessions == nil) {
		w.asSessions()
		more.asSessions()
	}
	switch {
	case w.Timed != more.Timed:
		return errors.New("has times, or lacks them")
	case w.Sessions == nil && (w.Blocks == nil) != (more.Blocks == nil), w.BlockTokens*more.BlockTokens > 0 && w.BlockTokens != more.BlockTokens:
		return fmt.Errorf("has prefix blocks of %d tokens", more.BlockTokens)
	case w.WholeTurns != more.WholeTurns && w.MeanTurns() > 1 && more.MeanTurns() > 1:
		return errors.New("has rows that repeat their session's history, or rows that do not")
	}
	apart := func(ids []int32) {
		for i, id := range ids {
			ids[i] = id ^ int32(mix(file))
		}
	}
	for _, ids := range more.Blocks {
		apart(ids)
	}
	for c := range more.calls {
		apart(c.Opening)
	}
	after := w.Duration() + w.Duration()/time.Duration(max(1, len(w.Rows)-1))
	for _, r := range more.Rows {
		r.At += after
		w.Rows = append(w.Rows, r)
	}
	w.Blocks, w.Scripts, w.Sessions = append(w.Blocks, more.Blocks...), append(w.Scripts, more.Scripts...), append(w.Sessions, more.Sessions...)
	w.BlockTokens, w.WholeTurns = max(w.BlockTokens, more.BlockTokens), w.WholeTurns || more.WholeTurns
	w.Dropped, w.UnitAssumed = w.Dropped+more.Dropped, w.UnitAssumed || more.UnitAssumed
	for _, note := range more.Notes {
		if len(w.Notes) < mostNotes && !slices.Contains(w.Notes, note) {
			w.Notes = append(w.Notes, note)
		}
	}
	return nil
}

// mostNotes keeps a folder whose files each say much the same from burying the other caveats.
const mostNotes = 20

// asSessions makes each row a session, unless the rows are sessions already.
func (w *Workload) asSessions() {
	if w.Sessions != nil {
		return
	}
	prompts := make([][]callBlocks, len(w.Rows))
	for i, r := range w.Rows {
		turns := 1
		if w.Scripts != nil {
			turns = len(w.Scripts[i])
		}
		s := rowSession{fmt.Sprintf("row %d", i+1), make([]int, turns), make([]time.Duration, turns)}.chain()
		if s.Calls[0].Input, s.Calls[0].Output = r.Input, r.Output; w.Blocks != nil {
			prompts[i] = []callBlocks{{blocks: w.Blocks[i]}}
		}
		w.Sessions = append(w.Sessions, s)
	}
	w.linkAcross(prompts)
	w.Blocks = nil
}
