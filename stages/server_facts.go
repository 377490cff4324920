package stages

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/gguf"
	"assay/internal/row"
)

// serverFacts asks the server about itself. Only the values that the engine names are kept,
// never a whole reply: some info routes hold the server's keys.
func (b *Bench) serverFacts(ctx context.Context, f *facts) error {
	c := b.Cell
	replies := map[string][]byte{}
	read := func(route, path string) gjson.Result {
		if _, asked := replies[route]; !asked && route != "" {
			replies[route], _ = b.server.Get(ctx, route)
		}
		return gjson.GetBytes(replies[route], strings.ReplaceAll(path, "{model}", b.servedAs))
	}
	fact := func(name string) string { return read(c.Engine.Facts[name].Route, c.Engine.Facts[name].Path).String() }

	var listed []string
	for _, id := range read(c.Engine.Routes.Models, "data.#.id").Array() {
		listed = append(listed, id.String())
	}
	repo := cmp.Or(c.Checkpoint.Repo, c.Model.Repo)
	if err := b.chooseModel(repo, listed); err != nil {
		return err
	}
	if loaded := fact("model"); loaded != "" {
		f.hold("model", repo, loaded, strings.EqualFold)
	} else if b.servedAs == repo && slices.Contains(listed, repo) {
		f.hold("model", repo, repo, strings.EqualFold)
	} else if c.Model.ServedAs == "" && c.Checkpoint.Path == "" && listed != nil {
		// A server may list its model under any name, so another one proves no mismatch.
		*f = append(*f, row.Fact{Fact: "model", Declared: repo, Observed: b.servedAs, Status: row.Declared})
	} else {
		f.hold("model", repo, "", nil)
	}
	f.hold("revision", cmp.Or(c.Checkpoint.Revision, c.Model.Revision), fact("revision"), sameRevision)

	precision, loadedFile := fact("precision"), ""
	if c.Engine.GGUF != nil && b.server.Local() {
		loadedFile = read(c.Engine.GGUF.Route, c.Engine.GGUF.Path).String()
		if header, err := gguf.Read(b.path(loadedFile)); err == nil && slices.Contains(gguf.FileTypes(), header.FileType) {
			precision = header.FileType
		} else if err != nil && !c.Attached() {
			return fmt.Errorf("cannot tell the precision of the loaded model: %w", err)
		}
	}
	b.checkpointFact(f, loadedFile)
	b.precisionFact(f, precision)
	f.note("version", fact("version"))
	f.note("context_length", fact("context_length"))
	if c.Engine.Simulated || read(c.Engine.Routes.Models, "data.0.owned_by").String() == "assay-sim" {
		f.note("simulated", "true")
	}
	return nil
}

func (b *Bench) chooseModel(repo string, listed []string) error {
	switch b.servedAs = b.Cell.Model.ServedAs; {
	case b.servedAs != "":
	case len(listed) == 0 || slices.Contains(listed, repo):
		b.servedAs = repo
	case len(listed) == 1:
		b.servedAs = listed[0]
	default:
		return fmt.Errorf("the server lists %d models and %s is not among them (%s); name the one to measure with servedAs",
			len(listed), repo, strings.Join(listed[:min(len(listed), 5)], ", "))
	}
	return nil
}

// sameRevision lets a short hash stand for a full one.
func sameRevision(declared, observed string) bool {
	return declared == observed || len(declared) >= 7 && len(observed) == 40 && strings.HasPrefix(observed, declared)
}

// checkpointFact catches a flag that makes the server load another file than the declared one.
func (b *Bench) checkpointFact(f *facts, loadedFile string) {
	path := b.Cell.Checkpoint.Path
	if path == "" {
		return
	}
	f.note("checkpoint_sha256", b.Checkpoint)
	declared, _ := os.Stat(b.path(path))
	loaded, err := os.Stat(b.path(loadedFile))
	if err != nil || loaded.IsDir() {
		loadedFile = ""
	}
	f.hold("checkpoint", path, loadedFile, func(string, string) bool { return os.SameFile(declared, loaded) })
}

func (b *Bench) precisionFact(f *facts, loaded string) {
	p := b.Cell.Precision
	declared := p.Format
	if declared == "" && (loaded == "" || knownFormat(p.Name)) {
		declared = p.Name
	}
	f.hold("precision", declared, loaded, func(declared, loaded string) bool { return format(declared) == format(loaded) })
}

var formatAliases = map[string]string{
	"fp32": "f32", "float32": "f32", "fp16": "f16", "float16": "f16", "half": "f16", "bfloat16": "bf16",
}

func format(name string) string {
	name = strings.TrimPrefix(strings.ToLower(name), "torch.")
	return cmp.Or(formatAliases[name], name)
}

func knownFormat(name string) bool {
	return slices.Contains(append(gguf.FileTypes(), "fp8", "fp4", "int8", "int4", "awq", "gptq", "nvfp4", "mxfp4"), format(name))
}
