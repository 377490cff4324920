package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestALaterAssayKeepsReleasedRuns builds an assay with more raw columns, raw tables, SQL, scorers and CUE fields than this one.
func TestALaterAssayKeepsReleasedRuns(t *testing.T) {
	bin := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-overlay", overlayOf(t, "testdata/growth/future.txt"), "-o", filepath.Join(bin, "assay"), ".")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	released, _ := filepath.Glob("testdata/released/*.txtar")
	own, _ := filepath.Glob("testdata/growth/*.txtar")
	// A script here stands in for the released one of its name.
	released = slices.DeleteFunc(released, func(script string) bool {
		return slices.Contains(own, filepath.Join("testdata/growth", filepath.Base(script)))
	})
	runOnReleases(t, append(released, own...), bin)
}

// overlayOf turns a list of changes to the source into the file that `go build -overlay` takes.
func overlayOf(t *testing.T, list string) string {
	root, _ := filepath.Abs("../..")
	changed := map[string]string{}
	for _, section := range txtar.Parse([]byte(read(t, list))).Files {
		pattern, where, isEdit := strings.Cut(section.Name, " | ")
		if !isEdit {
			changed[filepath.Join(root, pattern)] = string(section.Data)
			continue
		}
		place, line, _ := strings.Cut(where, " | ")
		path := onlyFileWith(t, root, pattern, line)
		if changed[path] == "" {
			changed[path] = read(t, path)
		}
		if place == "end" {
			changed[path] += string(section.Data)
		} else {
			changed[path] = strings.Replace(changed[path], line+"\n", line+"\n"+string(section.Data), 1)
		}
	}

	dir, replace := t.TempDir(), map[string]string{}
	save := func(name string, content []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	for path, text := range changed {
		replace[path] = save(strconv.Itoa(len(replace)), []byte(text))
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	return save("overlay.json", overlay)
}

func onlyFileWith(t *testing.T, root, pattern, line string) string {
	paths, _ := filepath.Glob(filepath.Join(root, pattern))
	paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains("\n"+read(t, path), "\n"+line+"\n") })
	if len(paths) != 1 {
		t.Fatalf("%d files of %s have the line %q, want 1; mend testdata/growth/future.txt", len(paths), pattern, line)
	}
	return paths[0]
}
