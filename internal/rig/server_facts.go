package rig

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/deploy/gguf"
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
	fact := func(name string) string {
		source := c.Engine.Facts[name]
		// A path that lands on an object or an array would copy all that it holds.
		if value := read(source.Route, source.Path); value.Type != gjson.JSON && value.String() != "" {
			return value.String()
		}
		return b.server.heard.fact(ctx, name)
	}

	listed := modelNames(read(c.Engine.Routes.Models(), modelsPath))
	if err := b.chooseModel(listed); err != nil {
		return err
	}
	if c.Engine.Lazy {
		if _, err := b.probe(ctx, "hello"); err != nil {
			return err
		}
		clear(replies)
	}
	b.modelFacts(f, listed, fact("model"), fact("revision"))

	found, loadedFile := weights{exact: fact("precision"), quantization: fact("quantization"), dtype: fact("dtype")}, ""
	if c.Engine.GGUF != nil && b.server.Local() {
		loadedFile = read(c.Engine.GGUF.Route, c.Engine.GGUF.Path).String()
		if wrap := b.server.wrap; wrap.Container() && !slices.Contains(wrap.Files, loadedFile) {
			// A path inside a container says nothing of the host's file of that name.
			loadedFile = ""
		} else if header, err := gguf.Read(b.Experiment.Path(loadedFile)); err == nil && slices.Contains(gguf.FileTypes(), header.FileType) {
			found.exact = header.FileType
		} else if err != nil && !c.Attached() {
			return fmt.Errorf("cannot tell the precision of the loaded model: %w", err)
		}
	}
	b.checkpointFact(f, loadedFile)
	*f = append(*f, found.against(c.Precision.Name, c.Precision.Format))
	f.note("dtype", found.dtype)
	f.note("quantization", found.quantization)
	b.serverCaveats(f)
	f.note("version", fact("version"))
	f.note("context_length", fact("context_length"))
	if c.Engine.Simulated || read(c.Engine.Routes.Models(), "data.0.owned_by").String() == "assay-sim" {
		f.note("simulated", "true")
	}
	return nil
}

func (b *Bench) serverCaveats(f *facts) {
	c := b.Cell
	if c.Serving.TLS != nil && c.Serving.TLS.SkipVerify {
		f.note("caveat_tls_unverified", "the server's certificate was not checked, so nothing shows which server was measured")
	}
	if cuts := c.Engine.CutsPrompts; cuts != nil && (c.Attached() || cuts.Log == "") {
		f.note("caveat_cuts_prompts", "this server cuts a prompt that exceeds its context, with no error; only the workload's stated lengths were held against that")
	}
}

const modelsPath = "data.#.id"

func modelNames(ids gjson.Result) (names []string) {
	for _, id := range ids.Array() {
		names = append(names, id.String())
	}
	return names
}

func (b *Bench) chooseModel(listed []string) error {
	c := b.Cell
	repo := cmp.Or(c.Checkpoint.Repo, c.Model.Repo)
	switch b.servedAs = cmp.Or(c.Model.ServedAs, b.importedAs(), c.Engine.Model); {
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

func (b *Bench) modelFacts(f *facts, listed []string, loaded, loadedRevision string) {
	c := b.Cell
	repo, revision := cmp.Or(c.Checkpoint.Repo, c.Model.Repo), cmp.Or(c.Checkpoint.Revision, c.Model.Revision)
	local := loaded != "" && !c.Engine.Simulated && b.isFolder(loaded)
	switch {
	case local && loaded != repo:
		f.unsure("model", repo, loaded)
	case loaded != "":
		f.hold("model", repo, loaded, strings.EqualFold)
	case b.servedAs == repo && slices.Contains(listed, repo):
		f.hold("model", repo, repo, strings.EqualFold)
	case c.Model.ServedAs == "" && c.Engine.Model == "" && c.Checkpoint.Path == "" && listed != nil:
		// A server may list its model under any name, so another one proves no mismatch.
		f.unsure("model", repo, b.servedAs)
	default:
		f.hold("model", repo, "", nil)
	}
	switch {
	case local:
		// A server that loads a folder repeats the revision that it was given, and ignores it.
		f.hold("revision", revision, "", nil)
	case loadedRevision == "main" || loadedRevision != "" && commitHash.MatchString(revision) != commitHash.MatchString(loadedRevision) && !c.Engine.Simulated:
		// A tag or a branch may well point at the commit.
		f.unsure("revision", revision, loadedRevision)
	default:
		f.hold("revision", revision, loadedRevision, sameRevision)
	}
}

// isFolder tells a path, which could hold any model, from a repo's name.
func (b *Bench) isFolder(model string) bool {
	if strings.Count(model, "/") > 1 || strings.ContainsAny(model[:1], "/.~") {
		return true
	}
	_, err := os.Stat(b.Experiment.Path(model))
	return err == nil
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// sameRevision lets a short hash stand for a full one.
func sameRevision(declared, observed string) bool {
	short, full := min(declared, observed), max(declared, observed)
	return short == full || len(short) >= 7 && len(full) == 40 && strings.HasPrefix(full, short)
}

// checkpointFact catches a flag that makes the server load another file than the declared one.
func (b *Bench) checkpointFact(f *facts, loadedFile string) {
	path := b.Cell.Checkpoint.Path
	if path == "" {
		return
	}
	f.note("checkpoint_sha256", b.Checkpoint)
	declared, _ := os.Stat(b.Experiment.Path(path))
	loaded, err := os.Stat(b.Experiment.Path(loadedFile))
	if err != nil || loaded.IsDir() {
		loadedFile = ""
	}
	f.hold("checkpoint", path, loadedFile, func(string, string) bool { return os.SameFile(declared, loaded) })
}
