package facts

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/deploy"
	"assay/internal/deploy/gguf"
)

// server is one member that is being asked. Only the values that its engine names are kept,
// never a whole reply: some info routes hold the server's keys.
type server struct {
	Subject
	member  *deploy.Member
	model   deploy.Model
	replies map[string][]byte // by route
	sources map[string]string // where each fact was read

	nominalContext, requestLimit string
}

func (s *server) read(ctx context.Context, route, path string) gjson.Result {
	if _, asked := s.replies[route]; !asked && route != "" {
		s.replies[route], _ = s.member.Get(ctx, route)
	}
	return gjson.GetBytes(s.replies[route], strings.ReplaceAll(path, "{model}", s.model.Name))
}

// says is one of the engine's facts, from its route or else from the log.
func (s *server) says(ctx context.Context, name string) string {
	source := s.Cell.Engine.Facts[name]
	// A path that lands on an object or an array would copy all that it holds.
	if value := s.read(ctx, source.Route, source.Path); value.Type != gjson.JSON && value.String() != "" {
		s.sources[name] = fmt.Sprintf("%s gives the %s as %s", source.Route, name, value)
		return value.String()
	}
	value, quote := s.member.Log.Fact(ctx, name)
	if value != "" {
		s.sources[name] = "the server's log has: " + quote
	}
	return value
}

func (s *server) evidence(fact string) (lines []string) {
	names := []string{fact}
	if fact == "precision" {
		names = append(names, "dtype", "quantization")
	}
	for _, name := range names {
		if source := s.sources[name]; source != "" {
			lines = append(lines, source)
		}
	}
	return lines
}

func (s *server) facts(ctx context.Context, f *List) error {
	s.modelFacts(f, s.says(ctx, "model"), s.says(ctx, "revision"))
	if err := s.weightFacts(ctx, f); err != nil {
		return err
	}
	s.caveats(ctx, f)
	f.Note("version", s.says(ctx, "version"))
	s.contextFacts(ctx, f)
	f.Note("sampling_defaults", s.samplingDefaults(ctx))
	f.Note("speculation", speculation(s.member.Command))
	if e := s.Cell.Engine; e.Simulated || s.read(ctx, e.Routes.Models(), "data.0.owned_by").String() == "assay-sim" {
		f.Note("simulated", "true")
	}
	return nil
}

// reservedTokens is the most of its context that a server keeps for itself however large its KV cache, as SGLang does.
const reservedTokens = 8

// contextFacts has as the context what a request can really use, which a small KV cache may hold below what the server was started with.
func (s *server) contextFacts(ctx context.Context, f *List) {
	s.nominalContext, s.requestLimit = s.says(ctx, "context_length"), s.says(ctx, "request_limit")
	f.noteContext(s.nominalContext, s.requestLimit)
}

func (f *List) noteContext(nominal, limit string) {
	if limit == "" || limit == nominal {
		f.Note("context_length", nominal)
		return
	}
	f.Note("request_limit", limit)
	started, _ := strconv.Atoi(nominal)
	if usable, _ := strconv.Atoi(limit); usable <= started && started-usable <= reservedTokens {
		f.Note("context_length", nominal)
		return
	}
	f.Note("context_length", limit)
	f.Note("nominal_context_length", nominal)
}

func (s *server) weightFacts(ctx context.Context, f *List) error {
	c := s.Cell
	found, loadedFile := weights{exact: s.says(ctx, "precision"), quantization: s.says(ctx, "quantization"), dtype: s.says(ctx, "dtype")}, ""
	if c.Engine.GGUF != nil && (s.member.Local() || !c.Attached()) {
		loadedFile = s.read(ctx, c.Engine.GGUF.Route, c.Engine.GGUF.Path).String()
		if wrap := s.member.Wrap; wrap.Container() && !slices.Contains(wrap.Files, loadedFile) {
			// A path inside a container says nothing of the host's file of that name.
			loadedFile = ""
		} else if header, err := gguf.Read(s.Site.Experiment.Path(loadedFile)); err == nil && slices.Contains(gguf.FileTypes(), header.FileType) {
			found.exact = header.FileType
		} else if err != nil && !c.Attached() {
			return fmt.Errorf("cannot tell the precision of the loaded model: %w", err)
		}
	}
	s.checkpointFact(f, loadedFile)
	*f = append(*f, found.against(c.Precision.Name, c.Precision.Format))
	f.Note("dtype", found.dtype)
	f.Note("quantization", found.quantization)
	f.Note("kv_cache_dtype", s.cacheType(ctx, found.dtype))
	return nil
}

// ownType is the type of a KV cache that has the model's dtype.
const ownType = "auto"

func (s *server) cacheType(ctx context.Context, dtype string) string {
	name := s.says(ctx, "kv_cache_dtype")
	if name == ownType {
		// A route has the flag, and the log what the checkpoint made of it.
		logged, _ := s.member.Log.Fact(ctx, "kv_cache_dtype")
		if name = cmp.Or(logged, name); dtype == "" && plain(format(name)) {
			return ownType
		}
	}
	if name != "" && format(name) == format(dtype) {
		return ownType
	}
	return format(name)
}

func (s *server) caveats(ctx context.Context, f *List) {
	c := s.Cell
	if c.Serving.TLS != nil && c.Serving.TLS.SkipVerify {
		f.Note("caveat_tls_unverified", "the server's certificate was not checked, so nothing shows which server was measured")
	}
	if s.mayCutUnseen(ctx) {
		f.Note("caveat_cuts_prompts", "this server cuts a prompt that exceeds its context, with no error; only the workload's stated lengths were held against that")
	}
	if when := s.member.GaugesRefreshed(); when != "" {
		f.Note("caveat_gauges_lag", "this server refreshes its gauges only "+when+", so the queue, batch and KV figures lag, and miss short peaks")
	}
}

func (s *server) mayCutUnseen(ctx context.Context) bool {
	switch cuts := s.Cell.Engine.CutsPrompts; {
	case cuts == nil:
		return false
	case cuts.When != nil:
		return s.read(ctx, cuts.When.Route, cuts.When.Path).Bool()
	default:
		return s.Cell.Attached() || cuts.Log == ""
	}
}

func (s *server) modelFacts(f *List, loaded, loadedRevision string) {
	c, listed := s.Cell, s.model.Listed
	repo, revision := c.Repo(), c.Revision()
	local := loaded != "" && !c.Engine.Simulated && s.isFolder(loaded)
	switch {
	case local && loaded != repo:
		f.unsure("model", repo, loaded)
	case loaded != "":
		f.hold("model", repo, loaded, strings.EqualFold)
	case s.model.Name == repo && slices.Contains(listed, repo):
		f.hold("model", repo, repo, strings.EqualFold)
	case c.Model.ServedAs == "" && c.Engine.Model == "" && c.Checkpoint.Path == "" && listed != nil:
		// A server may list its model under any name, so another one proves no mismatch.
		f.unsure("model", repo, s.model.Name)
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
func (s *server) isFolder(model string) bool {
	if strings.Count(model, "/") > 1 || strings.ContainsAny(model[:1], "/.~") {
		return true
	}
	_, err := os.Stat(s.Site.Experiment.Path(model))
	return err == nil
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{7,40}$`)

// sameRevision lets a short hash stand for a full one.
func sameRevision(declared, observed string) bool {
	short, full := min(declared, observed), max(declared, observed)
	return short == full || len(short) >= 7 && len(full) == 40 && strings.HasPrefix(full, short)
}

// checkpointFact catches a flag that makes the server load another file than the declared one.
func (s *server) checkpointFact(f *List, loadedFile string) {
	path := s.Cell.Checkpoint.Path
	if path == "" {
		return
	}
	f.Note("checkpoint_sha256", s.Site.Checkpoint)
	declared, _ := os.Stat(s.Site.Experiment.Path(path))
	loaded, err := os.Stat(s.Site.Experiment.Path(loadedFile))
	if err != nil || loaded.IsDir() {
		loadedFile = ""
	}
	f.hold("checkpoint", path, loadedFile, func(string, string) bool { return os.SameFile(declared, loaded) })
}
