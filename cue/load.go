package cue

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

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
	ctx *cue.Context
	// Each value is evaluated when it is first asked for. Outside the evaluator, only the position in an error asks.
	written, unified func() cue.Value
	// sample has the cells that unified has, and is nil if that is all of them. Asking for unified sets it.
	sample *sample
}

// loaderOfFiles reads the files' syntax at once, and evaluates nothing.
func loaderOfFiles(e *spec.Experiment, instance *build.Instance) *loader {
	like := likenessOfFiles(instance.Files)
	return newLoader(e, func(ctx *cue.Context, schema cue.Value) cue.Value {
		return ctx.BuildInstance(instance, cue.Scope(schema))
	}, func(l *loader) *sample { return newSample(l.entryNames(l.written()), like) })
}

func newLoader(e *spec.Experiment, write func(ctx *cue.Context, schema cue.Value) cue.Value, pick func(*loader) *sample) *loader {
	ctx := cuecontext.New()
	schema := sync.OnceValue(func() cue.Value { return ctx.CompileString(definitions(), cue.Filename(schemaFile)) })
	l := &loader{Experiment: e, ctx: ctx, written: sync.OnceValue(func() cue.Value { return write(ctx, schema()) })}
	under := func(schema cue.Value) cue.Value {
		return schema.LookupPath(cue.ParsePath("#Experiment")).Unify(l.written())
	}
	l.unified = sync.OnceValue(func() cue.Value {
		if s := pick(l); s != nil {
			if v := under(ctx.CompileString(s.definitions(), cue.Filename(schemaFile))); s.fits(l.entryNames(v)) {
				l.sample = s
				return v
			}
		}
		return under(schema())
	})
	e.Locate = func(path []string) string { return errorPrefix(l.locate(path), path) }
	return l
}

// Load reads an experiment from a CUE file, or from a folder of them.
// Each tag is "name=value", for a field marked @tag(name).
// An error names the file, line and column of every mistake found.
//
// The files are evaluated under a limit on time and memory, in a second process of the calling program,
// which ends while its packages are initialized and never reaches main.
func Load(path string, tags ...string) (*Experiment, error) {
	return task{Path: path, Tags: tags}.load()
}

// Parse reads back what [Experiment.JSON] wrote, under the same limit as [Load]. The name is for error messages.
func Parse(name string, data []byte) (*Experiment, error) {
	return task{Path: name, IsStored: true, Stored: data}.load()
}

func (t task) load() (*Experiment, error) {
	resolved, err := t.evaluate()
	if err != nil {
		return nil, err
	}
	e, err := t.open(&allowance{})
	if err != nil {
		return nil, err
	}
	if err := e.fill(resolved); err != nil {
		return nil, err
	}
	for _, cell := range e.Cells {
		e.inherit(&cell.Workload)
	}
	if t.IsStored {
		e.Files = nil
	}
	return (*Experiment)(spec.Hide(e.Experiment)), nil
}

// open parses the experiment, and evaluates nothing.
func (t task) open(a *allowance) (*loader, error) {
	if t.IsStored {
		return openStored(t.Path, t.Stored, a)
	}
	if t.Copies != nil {
		return openCopies(t.Copies, t.Tags)
	}
	instance, dir, err := readInstance(t.Path, t.Tags)
	if err != nil {
		return nil, err
	}
	return loaderOfFiles(&spec.Experiment{Dir: dir, Files: sourceFiles(instance), Tags: t.Tags}, instance), nil
}

// storedCellBytes is less than any cell takes in a stored experiment.
const storedCellBytes = 250

func openStored(name string, data []byte, a *allowance) (*loader, error) {
	var fields map[string]any
	if err := decode(data, &fields); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	matrix, _ := fields["matrix"].(map[string]any)
	if _, err := countCells(func(axis string) int {
		entries, _ := matrix[axis].(map[string]any)
		return len(entries)
	}); err != nil {
		return nil, fmt.Errorf("%s: matrix: %w", name, err)
	}
	// Here the cells are already written out.
	a.cover(min(len(data)/storedCellBytes, 2*maxCells))
	kept := sync.OnceValue(func() *sample { return keepSample(matrix, fields["cells"]) })
	return newLoader(&spec.Experiment{Files: []string{name}}, func(ctx *cue.Context, schema cue.Value) cue.Value {
		kept()
		dropConflicting(ctx, schema, "#Library", "#Engine", fields["engines"])
		dropConflicting(ctx, schema, "#Routers", "#Router", fields["routers"])
		data, _ := json.MarshalIndent(fields, "", " ") // it was JSON before
		return ctx.CompileBytes(data, cue.Filename(name))
	}, func(*loader) *sample { return kept() }), nil
}

// keepSample takes out of a stored experiment the cells that another stands for.
func keepSample(matrix map[string]any, field any) *sample {
	var axes [][]string
	for _, axis := range spec.Axes {
		entries, _ := matrix[axis].(map[string]any)
		axes = append(axes, slices.Sorted(maps.Keys(entries)))
	}
	cells, _ := field.(map[string]any)
	s := newSample(axes, likenessOfStored(matrix, cells))
	if s != nil {
		maps.DeleteFunc(cells, func(name string, _ any) bool { return s.standIns[name] != nil && s.standIns[name].name != name })
	}
	return s
}

// dropConflicting has a stored engine or router that conflicts with this version's library give way to it.
func dropConflicting(ctx *cue.Context, schema cue.Value, libraryName, definition string, field any) {
	library := schema.LookupPath(cue.ParsePath(libraryName))
	entries, _ := field.(map[string]any)
	for _, name := range labels(library) {
		stored, _ := json.Marshal(entries[name])
		entry := schema.LookupPath(cue.ParsePath(definition)).Unify(ctx.CompileBytes(stored))
		// As JSON the library's entry is open, so that what an experiment added to it is no conflict.
		current, err := library.LookupPath(toPath(name)).MarshalJSON()
		if err != nil || entry.Unify(ctx.CompileBytes(current)).Validate() != nil {
			delete(entries, name)
		}
	}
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
		none := func() cue.Value { return cue.Value{} }
		return nil, "", (&loader{Experiment: &spec.Experiment{Files: []string{abs}}, written: none, unified: none}).explain(instance.Err)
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
