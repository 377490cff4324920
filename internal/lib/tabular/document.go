package tabular

import (
	"bytes"
	"fmt"
	"io"
)

// Document returns the whole text of a file that is not a list of records, gzipped or not,
// as UTF-8. It refuses a text of more than limit bytes.
func Document(path string, limit int64) ([]byte, error) {
	r := &Reader{path: path}
	defer r.Close()
	content, file, err := r.openBytes()
	if err != nil {
		return nil, err
	}
	tooLarge := fmt.Errorf("%s is larger than the limit of %d MiB", path, limit>>20)
	if file != nil {
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return nil, tooLarge
		}
	}
	magic, _ := content.Peek(32) // a read error recurs below
	for _, f := range foreign {
		if bytes.HasPrefix(magic, []byte(f.magic)) {
			return nil, fmt.Errorf("%s %s", path, f.advice)
		}
	}
	text, err := io.ReadAll(io.LimitReader(decode(content), limit+1))
	switch {
	case err != nil:
		return nil, unreadable(path, err)
	case int64(len(text)) > limit:
		return nil, tooLarge
	case len(bytes.TrimSpace(text)) == 0:
		return nil, fmt.Errorf("%s is empty", path)
	}
	return text, nil
}
