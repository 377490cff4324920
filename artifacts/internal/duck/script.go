package duck

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
)

// File is one SQL file.
type File struct{ Name, Text string }

// Script is SQL files in the order in which they run.
type Script []File

// ReadScript reads every file of a folder, in name order.
func ReadScript(fsys fs.FS, dir string) (Script, error) {
	entries, err := fs.ReadDir(fsys, dir)
	if err != nil {
		return nil, err
	}
	var script Script
	for _, entry := range entries {
		text, err := fs.ReadFile(fsys, dir+"/"+entry.Name())
		if err != nil {
			return nil, err
		}
		script = append(script, File{entry.Name(), string(text)})
	}
	return script, nil
}

// Hash identifies the script as a whole. It is what `sha256sum *.sql | sha256sum` prints.
func (s Script) Hash() string {
	sum := sha256.New()
	for _, file := range s {
		fmt.Fprintf(sum, "%x  %s\n", sha256.Sum256([]byte(file.Text)), file.Name)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

var published = regexp.MustCompile(`(?m)^create table (\w+)`)

// Tables names the tables that the script publishes: those that are not temporary.
func (s Script) Tables() []string {
	var names []string
	for _, file := range s {
		for _, match := range published.FindAllStringSubmatch(file.Text, -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// statements gives each statement as a file of its own. A statement ends with a semicolon at the end of a line.
func (s Script) statements() Script {
	var all Script
	for _, file := range s {
		for text := range strings.SplitAfterSeq(file.Text, ";\n") {
			if strings.TrimSpace(text) != "" {
				all = append(all, File{file.Name, text})
			}
		}
	}
	return all
}

var macro = regexp.MustCompile(`(?m)^create temp macro (\w+\()`)

// WithoutUnusedMacros leaves out those that neither the script nor a query calls. On a few rows they take a good part of the time.
func (s Script) WithoutUnusedMacros(query string) (kept Script) {
	callers := strings.ToLower(query)
	for _, statement := range slices.Backward(s.statements()) {
		if call := macro.FindStringSubmatch(statement.Text); call == nil || strings.Contains(callers, call[1]) {
			kept, callers = append(kept, statement), callers+statement.Text
		}
	}
	slices.Reverse(kept)
	return kept
}

// Run runs a script.
func (db *DB) Run(ctx context.Context, script Script) error {
	for _, file := range script {
		if err := db.Exec(ctx, file.Text); err != nil {
			return fmt.Errorf("sql/%s: %w", file.Name, err)
		}
	}
	return nil
}
