package rig

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"assay/internal/deploy/facts"
	"assay/internal/row"
)

// inspectReplies adds what the probes showed of the server's ways.
func (b *Bench) inspectReplies(ctx context.Context, f *facts.List) error {
	if len(b.Sets)+len(b.Fidelity) > 0 {
		if err := b.client().ProbeGreedy(ctx); err != nil {
			return err
		}
	}
	f.Note("caveat_refused", b.probed.Concessions())
	names := b.modelNames()
	if other := slices.IndexFunc(b.probed.Models, names.isOther); other >= 0 {
		for i := range *f {
			if fact := &(*f)[i]; fact.Fact == "model" {
				fact.Observed, fact.Status = b.probed.Models[other], row.Declared
			}
		}
	}
	return nil
}

// modelNames are the names by which a reply may call a cell's model.
type modelNames []modelName

func (b *Bench) modelNames() (names modelNames) {
	for _, name := range []string{b.server.model, b.Cell.Repo(), b.Cell.Model.Repo, b.Cell.Checkpoint.Path} {
		names = append(names, parseModelName(name))
	}
	for adapter := range b.Cell.Workload.Adapters {
		names = append(names, parseModelName(adapter))
	}
	return names
}

// isOther reports whether a reply that gives this name came from another model.
func (names modelNames) isOther(name string) bool {
	return name != "" && !slices.ContainsFunc(names, parseModelName(name).fits)
}

// modelName is a name without its owner, its punctuation and the tags of an alias, and with its date or serial number and its GGUF type apart.
type modelName struct{ stem, date, ggufType string }

var (
	modelSuffixes   = regexp.MustCompile(`([-_@:.](latest|free|nitro|floor|preview|gguf|v\d+:\d+|\d{4}-\d\d-\d\d|\d\d-\d\d(\d\d)?|\d{3,8}))+$`)
	ggufSuffixes    = regexp.MustCompile(`[-_:.](?:ud-)?(i?q\d(?:_[a-z\d]{1,3})+|b?f16|f32)(?:-\d+-of-\d+)?(?:\.gguf)?$`)
	hubSnapshot     = regexp.MustCompile(`models--[^/]+--([^/]+)/snapshots/[^/]+$`)
	notAlphanumeric = regexp.MustCompile(`[^\pL\d]`)
	notDigit        = regexp.MustCompile(`\D`)
)

func parseModelName(name string) modelName {
	name = strings.TrimRight(strings.ToLower(name), "/")
	name = hubSnapshot.ReplaceAllString(name, "$1")
	name = name[strings.LastIndex(name, "/")+1:]
	var ggufType string
	if found := ggufSuffixes.FindStringSubmatch(name); found != nil {
		name, ggufType = strings.TrimSuffix(name, found[0]), found[1]
	}
	suffixes := modelSuffixes.FindString(name)
	return modelName{notAlphanumeric.ReplaceAllString(strings.TrimSuffix(name, suffixes), ""), notDigit.ReplaceAllString(suffixes, ""), ggufType}
}

// fits lets a name with no date, or no GGUF type, stand for any.
func (n modelName) fits(other modelName) bool {
	agree := func(a, b string) bool { return a == b || a == "" || b == "" }
	return n.stem == other.stem && agree(n.date, other.date) && agree(n.ggufType, other.ggufType)
}
