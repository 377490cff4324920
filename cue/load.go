package cue

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/load"

	"assay/internal/lib/charset"
	"assay/internal/spec"
)

//go:embed *.cue
var schemaFiles embed.FS

const (
	schemaFile = "<schema>"
	maxCells   = 20_000
)

// Schema is the schema and the engine library as one CUE file.
func Schema() string { return definitions() + "\n#Experiment\n" }

func definitions() string {
	text, _ := schemaFiles.ReadFile("schema.cue")
	entries, _ := schemaFiles.ReadDir(".")
	for _, entry := range entries {
		if part, _ := schemaFiles.ReadFile(entry.Name()); entry.Name() != "schema.cue" {
			text = append(text, bytes.TrimPrefix(part, []byte("package experiment\n"))...)
		}
	}
	return string(text)
}

// loader is an experiment on its way from CUE's values to plain data.
type loader struct {
	*spec.Experiment
	written, unified cue.Value
}

func newLoader(e *spec.Experiment, written cue.Value) *loader {
	l := &loader{Experiment: e, written: written}
	e.Locate = func(path []string) string { return errorPrefix(l.locate(path), path) }
	return l
}

// Load reads an experiment from a CUE file, or from a folder of them.
// Each tag is "name=value", for a field marked @tag(name).
// An error names the file, line and column of every mistake found.
func Load(path string, tags ...string) (*Experiment, error) {
	instance, dir, err := readInstance(path, tags)
	if err != nil {
		return nil, err
	}
	ctx := cuecontext.New()
	schema := ctx.CompileString(definitions(), cue.Filename(schemaFile))
	e := newLoader(&spec.Experiment{Dir: dir, Files: sourceFiles(instance), Tags: tags}, ctx.BuildInstance(instance, cue.Scope(schema)))
	if err := e.resolve(schema); err != nil {
		return nil, err
	}
	return (*Experiment)(spec.Hide(e.Experiment)), nil
}

// Parse reads back what [Experiment.JSON] wrote. The name is for error messages.
func Parse(name string, data []byte) (*Experiment, error) {
	ctx := cuecontext.New()
	schema := ctx.CompileString(definitions(), cue.Filename(schemaFile))

	// A stored engine that conflicts with this version's library gives way to it.
	var fields map[string]any
	if err := decode(data, &fields); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	engines, _ := fields["engines"].(map[string]any)
	library := schema.LookupPath(cue.ParsePath("#Library"))
	for _, name := range labels(library) {
		stored, _ := json.Marshal(engines[name])
		engine := schema.LookupPath(cue.ParsePath("#Engine")).Unify(ctx.CompileBytes(stored))
		// As JSON the library's entry is open, so that what an experiment added to it is no conflict.
		current, err := library.LookupPath(toPath(name)).MarshalJSON()
		if err != nil {
			return nil, err
		}
		if engine.Unify(ctx.CompileBytes(current)).Validate() != nil {
			delete(engines, name)
		}
	}
	data, err := json.MarshalIndent(fields, "", " ")
	if err != nil {
		return nil, err
	}
	e := newLoader(&spec.Experiment{Files: []string{name}}, ctx.CompileBytes(data, cue.Filename(name)))
	if err := e.resolve(schema); err != nil {
		return nil, err
	}
	e.Files = nil
	return (*Experiment)(spec.Hide(e.Experiment)), nil
}

func readInstance(path string, tags []string) (*build.Instance, string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, "", err
	}
	info, err := os.Stat(abs)
	if err != nil {
		return nil, "", fmt.Errorf("%s: no such experiment; `assay init` writes one", path)
	}
	dir, files := filepath.Dir(abs), []string{"./" + filepath.Base(abs)}
	if info.IsDir() {
		if files, err = cueFiles(abs); err != nil {
			return nil, "", err
		}
		dir = abs
	} else if filepath.Ext(abs) != ".cue" {
		return nil, "", fmt.Errorf("%s: an experiment is a .cue file or a folder of them", path)
	}
	instance := load.Instances(files, &load.Config{Dir: dir, Tags: tags, Overlay: utf8Overlay(dir, files)})[0]
	if instance.Err != nil {
		return nil, "", newLoader(&spec.Experiment{Files: []string{abs}}, cue.Value{}).explain(instance.Err)
	}
	return instance, dir, nil
}

func cueFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var files []string
	for _, entry := range entries {
		name := entry.Name()
		if filepath.Ext(name) == ".cue" && !entry.IsDir() && !strings.ContainsAny(name[:1], "._") {
			files = append(files, "./"+name)
		}
	}
	if err == nil && files == nil {
		err = fmt.Errorf("%s: the folder has no .cue file; `assay init` writes one", shortPath(dir))
	}
	return files, err
}

// utf8Overlay gives the files as UTF-8, which is all that CUE reads, whatever byte-order mark they were saved with.
func utf8Overlay(dir string, files []string) map[string]load.Source {
	overlay := map[string]load.Source{}
	for _, file := range files {
		path := filepath.Join(dir, file)
		if data, err := os.ReadFile(path); err == nil {
			if text, err := charset.Decode(data); err == nil {
				overlay[path] = load.FromBytes(text)
			}
		}
	}
	return overlay
}

func sourceFiles(instance *build.Instance) []string {
	var files []string
	for _, each := range append([]*build.Instance{instance}, instance.Dependencies()...) {
		for _, file := range each.BuildFiles {
			files = append(files, file.Filename)
		}
	}
	// The module file pins what the imports mean.
	for _, imported := range instance.Imports {
		module := filepath.Join(imported.Root, "cue.mod", "module.cue")
		if _, err := os.Stat(module); err == nil && imported.Root != "" && !slices.Contains(files, module) {
			files = append(files, module)
		}
	}
	return files
}

func decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func labels(v cue.Value, options ...cue.Option) []string {
	var names []string
	for fields, err := v.Fields(options...); err == nil && fields.Next(); {
		names = append(names, fields.Selector().Unquoted())
	}
	return names
}
