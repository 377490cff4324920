// Package facts finds what a deployment really is, and holds that against what its cell declares.
package facts

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"assay/internal/deploy"
	"assay/internal/row"
	"assay/internal/spec"
)

// Subject is what the facts are about.
type Subject struct {
	Cell       *spec.Cell
	Site       *deploy.Site
	Deployment *deploy.Deployment
}

// caveat starts the name of a fact whose text the report shows as one.
const caveat = "caveat_"

// List is what has been found so far.
type List []row.Fact

// Note records something that was read, and that nothing was declared about.
func (f *List) Note(name, observed string) { f.hold(name, "", observed, nil) }

// hold records a declaration beside what was read. Either may be empty.
func (f *List) hold(name, declared, observed string, same func(declared, observed string) bool) {
	status := row.Verified
	switch {
	case declared == "" && observed == "":
		return
	case observed == "":
		status = row.Declared
	case declared != "" && !same(declared, observed):
		status = row.Mismatch
	}
	*f = append(*f, row.Fact{Fact: name, Declared: declared, Observed: observed, Status: status})
}

// unsure records a reading that neither proves the declaration nor refutes it.
func (f *List) unsure(name, declared, observed string) {
	*f = append(*f, row.Fact{Fact: name, Declared: declared, Observed: observed, Status: row.Declared})
}

// Observed is what was read of a fact, or "".
func (f *List) Observed(name string) string {
	for _, fact := range *f {
		if fact.Fact == name {
			return fact.Observed
		}
	}
	return ""
}

// Mismatch says what is not as declared, with the evidence below it, or is nil.
func (f *List) Mismatch(evidence []string) error {
	var wrong []string
	for _, fact := range *f {
		if fact.Status == row.Mismatch && fact.Declared == "" {
			wrong = append(wrong, fact.Fact+" is "+fact.Observed)
		} else if fact.Status == row.Mismatch {
			wrong = append(wrong, fmt.Sprintf("%s is %s, not the declared %s", fact.Fact, fact.Observed, fact.Declared))
		}
	}
	if wrong == nil {
		return nil
	}
	return errors.New(strings.Join(append([]string{"mismatch: " + strings.Join(wrong, "; ")}, evidence...), "\n"))
}

// telling are the facts that tell machines apart as they are.
var telling = []string{"host", "cpu", "memory", "accelerator", "cards", "card_uuids", "driver", "version", "model", "revision", "precision"}

// ChangedIn words each fact that may have given a later list another fingerprint.
func (f *List) ChangedIn(later List) (changes []string) {
	for _, name := range append([]string{"slurm_node", "context_length", "nominal_context_length", "kv_cache_dtype"}, telling...) {
		if was, is := f.Observed(name), later.Observed(name); was != is {
			changes = append(changes, fmt.Sprintf("%s was %q, and is now %q", name, was, is))
		}
	}
	return changes
}

// Fingerprint tells machines apart, since trials from two of them are never pooled. Two nodes
// of one make are two machines: they can differ by more than either differs from itself.
func (f *List) Fingerprint(local bool) string {
	sum := sha256.New()
	// Nodes in containers may share a host name. A server elsewhere stays the same when its client moves.
	if local {
		fmt.Fprint(sum, f.Observed("slurm_node"))
	}
	for _, name := range telling {
		fmt.Fprintf(sum, "%q\n", f.Observed(name))
	}
	// What the KV cache leaves of the context follows the memory that was free at the launch.
	nominal := f.Observed("context_length")
	if nominal == f.Observed("request_limit") {
		nominal = f.Observed("nominal_context_length")
	}
	fmt.Fprintf(sum, "%q\n", nominal)
	// The default adds nothing, so that stored trials with no such fact still count.
	if cache := f.Observed("kv_cache_dtype"); cache != ownType {
		fmt.Fprint(sum, cache)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}
