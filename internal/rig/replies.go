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
	if len(b.Sets) > 0 {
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
	return names
}

// isOther reports whether a reply that gives this name came from another model.
func (names modelNames) isOther(name string) bool {
	return name != "" && !slices.ContainsFunc(names, parseModelName(name).fits)
}

// modelName is a name without its owner, its punctuation and the tags of an alias, and with its date or serial number apart.
type modelName struct{ stem, date string }

var (
	modelSuffixes   = regexp.MustCompile(`([-_@:.](latest|free|preview|gguf|v\d+:\d+|\d{4}-\d\d-\d\d|\d\d-\d\d(\d\d)?|\d{3,8}))+$`)
	notAlphanumeric = regexp.MustCompile(`[^\pL\d]`)
	notDigit        = regexp.MustCompile(`\D`)
)

func parseModelName(name string) modelName {
	name = strings.TrimRight(strings.ToLower(name), "/")
	name = name[strings.LastIndex(name, "/")+1:]
	suffixes := modelSuffixes.FindString(name)
	return modelName{notAlphanumeric.ReplaceAllString(strings.TrimSuffix(name, suffixes), ""), notDigit.ReplaceAllString(suffixes, "")}
}

// fits lets a name with no date stand for any date.
func (n modelName) fits(other modelName) bool {
	return n.stem == other.stem && (n.date == other.date || n.date == "" || other.date == "")
}
