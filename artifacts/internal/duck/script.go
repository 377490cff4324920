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

var (
	published = regexp.MustCompile(`(?m)^create table (\w+)`)
	created   = regexp.MustCompile(`(?m)^create (?:temp )?(?:table|view|macro) (\w+)`)
	prose     = regexp.MustCompile(`--.*|'[^']*'`)
	word      = regexp.MustCompile(`\w+`)
)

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

// For keeps the statements that a query needs, directly or through one another.
func (s Script) For(query string) Script {
	needed := map[string]bool{}
	need := func(text string) {
		for _, name := range word.FindAllString(prose.ReplaceAllString(text, " "), -1) {
			needed[strings.ToLower(name)] = true
		}
	}
	need(query)
	var kept Script
	for _, file := range slices.Backward(s) {
		for _, text := range slices.Backward(strings.SplitAfter(file.Text, ";\n")) {
			if statement := (File{file.Name, text}); statement.makes(func(name string) bool { return needed[name] }) {
				kept = append(kept, statement)
				need(text)
			}
		}
	}
	slices.Reverse(kept)
	return kept
}

// Making keeps the files that create the given names, for a database that already has what they read.
func (s Script) Making(names ...string) Script {
	return slices.DeleteFunc(slices.Clone(s), func(file File) bool {
		return !file.makes(func(name string) bool { return slices.Contains(names, name) })
	})
}

func (f File) makes(wanted func(name string) bool) bool {
	return slices.ContainsFunc(created.FindAllStringSubmatch(f.Text, -1), func(match []string) bool { return wanted(match[1]) })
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
