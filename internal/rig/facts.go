package rig

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"assay/internal/batch/slurm"
	"assay/internal/row"
)

// facts is what provision has found so far.
type facts []row.Fact

// note records something that was read, and that nothing was declared about.
func (f *facts) note(name, observed string) { f.hold(name, "", observed, nil) }

// hold records a declaration beside what was read. Either may be empty.
func (f *facts) hold(name, declared, observed string, same func(declared, observed string) bool) {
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
func (f *facts) unsure(name, declared, observed string) {
	*f = append(*f, row.Fact{Fact: name, Declared: declared, Observed: observed, Status: row.Declared})
}

func (f *facts) observed(name string) string {
	for _, fact := range *f {
		if fact.Fact == name {
			return fact.Observed
		}
	}
	return ""
}

func (f *facts) mismatch() error {
	var wrong []string
	for _, fact := range *f {
		if fact.Status == row.Mismatch {
			wrong = append(wrong, fmt.Sprintf("%s is %s, not the declared %s", fact.Fact, fact.Observed, fact.Declared))
		}
	}
	if wrong == nil {
		return nil
	}
	return errors.New("mismatch: " + strings.Join(wrong, "; "))
}

// noteJob records the Slurm job that this process runs in, if any.
func (f *facts) noteJob() {
	here := slurm.Here()
	f.note("slurm_job", here.ID)
	f.note("slurm_node", here.Node)
}

// fingerprint tells machines apart, since trials from two of them are never pooled. Two nodes
// of one make are two machines: they can differ by more than either differs from itself.
func (f *facts) fingerprint(local bool) string {
	sum := sha256.New()
	// Nodes in containers may share a host name. A server elsewhere stays the same when its client moves.
	if local {
		fmt.Fprint(sum, f.observed("slurm_node"))
	}
	for _, name := range []string{"host", "cpu", "memory", "accelerator", "cards", "card_uuids", "driver", "version", "model", "revision", "precision", "context_length"} {
		fmt.Fprintf(sum, "%q\n", f.observed(name))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6])
}
