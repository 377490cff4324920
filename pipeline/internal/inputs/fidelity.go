package inputs

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"assay/internal/lib/charset"
	"assay/internal/request"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic/protocol"
	"assay/internal/traffic/workload"
)

// promptSet is the prompts of one fidelity set, in the order in which they are asked.
type promptSet struct {
	prompts []request.Request
	notes   []string
}

// fewestPrompts is how many a set's tokens must have room for, since the prompt is the independent unit.
const fewestPrompts = 30

func (r Reader) promptSet(name string) error {
	f, field := r.Experiment.Stages.Fidelity[name], []string{"stages", "fidelity", name, "prompts"}
	var set promptSet
	var damage error
	err := r.file(field, f.Prompts, func(path string) error {
		w, err := workload.ReadPrompts(path, workload.PromptOptions{
			PromptColumn: f.Columns["prompt"], Cap: f.MaxOutput, Encoding: charset.Field(f.Encoding), Sessions: workload.SessionOptions{Column: "none"},
		})
		if err != nil {
			return err
		}
		if set.notes = warningsOf(w); w.MeanTurns() > 1 {
			set.notes = append(set.notes, "only the first turn of each conversation is asked")
		}
		w.Clip(0, min(f.MaxOutput, max(1, f.Tokens/min(fewestPrompts, len(w.Rows)))))
		// An answer has a token at least, and hardly ever only that.
		set.prompts = distinct(w.Sample(uint64(r.Experiment.Seed), f.Tokens, workload.Calibration{}))
		if repeated := min(len(w.Rows), f.Tokens) - len(set.prompts); repeated > 0 {
			set.notes = append(set.notes, fmt.Sprintf("%d prompts repeat another, and are asked once", repeated))
		}
		return r.carriedByAll(name, w)
	}, func() bool {
		set, damage = restorePromptSet(r.Earlier.Declaration, name)
		return set.prompts != nil
	})
	if set.prompts != nil {
		r.in.promptSets[name] = set
		r.warn(f.Prompts, set.notes)
	}
	return errors.Join(err, damage)
}

// distinct drops what would pass for more evidence, and is the same.
func distinct(prompts []request.Request) []request.Request {
	seen := map[[sha256.Size]byte]bool{}
	return slices.DeleteFunc(prompts, func(p request.Request) bool {
		text, _ := json.Marshal([]any{p.Messages, p.Settings})
		sum := sha256.Sum256(text)
		had := seen[sum]
		seen[sum] = true
		return had
	})
}

func (r Reader) carriedByAll(name string, w *workload.Workload) error {
	seen := map[string]bool{}
	for _, cell := range r.in.cells {
		if api, err := protocol.Lookup(cell.Serving.API); err == nil && !seen[cell.Serving.API] && r.Experiment.Stages.Fidelity[name].AppliesTo(cell) {
			seen[cell.Serving.API] = true
			if err := w.Check(api.Carries); err != nil {
				return fmt.Errorf("cell %s, with api %q, cannot send it: %w", cell.Name, cell.Serving.API, err)
			}
		}
	}
	return nil
}

// FidelityOf gives the prompts of each fidelity set that applies to a cell.
func (in *Inputs) FidelityOf(cell *spec.Cell) map[string][]request.Request {
	sets := map[string][]request.Request{}
	for name, set := range in.promptSets {
		if in.e.Stages.Fidelity[name].AppliesTo(cell) {
			sets[name] = set.prompts
		}
	}
	return sets
}

func (in *Inputs) declareFidelity(d *row.Declaration) {
	for _, name := range slices.Sorted(maps.Keys(in.promptSets)) {
		f, set, sum := in.e.Stages.Fidelity[name], in.promptSets[name], sha256.New()
		for i, p := range set.prompts {
			messages, _ := json.Marshal(p.Messages)
			copied := row.FidelityPrompt{Name: name, Item: int64(i), Prompt: p.Messages[len(p.Messages)-1].Text(), Messages: string(messages), MaxOutput: int64(p.MaxTokens)}
			if p.Settings != nil {
				settings, _ := json.Marshal(p.Settings)
				copied.Settings = string(settings)
			}
			d.FidelityPrompts = append(d.FidelityPrompts, copied)
			fmt.Fprintf(sum, "%q %q %d\n", copied.Messages, copied.Settings, copied.MaxOutput)
		}
		for _, workload := range workloadsOf(f, in.cells) {
			d.Fidelity = append(d.Fidelity, row.Fidelity{
				Workload: workload, Name: name, Content: fmt.Sprintf("%x", sum.Sum(nil)), Tokens: int64(f.Tokens), MaxKL: f.MaxKL, MinAgreement: f.MinAgreement, Notes: set.notes,
			})
		}
	}
}

// workloadsOf names those of the cells' workloads that a fidelity set applies to.
func workloadsOf(f spec.Fidelity, cells []*spec.Cell) (names []string) {
	for _, cell := range cells {
		if f.AppliesTo(cell) {
			names = append(names, cell.Workload.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func restorePromptSet(d *row.Declaration, name string) (set promptSet, err error) {
	for _, f := range d.Fidelity {
		if f.Name == name {
			set.notes = f.Notes
		}
	}
	for _, copied := range d.FidelityPrompts {
		if copied.Name != name {
			continue
		}
		p := request.Request{MaxTokens: int(copied.MaxOutput)}
		if json.Unmarshal([]byte(copied.Messages), &p.Messages) != nil || len(p.Messages) == 0 || p.MaxTokens < 1 ||
			copied.Settings != "" && json.Unmarshal([]byte(copied.Settings), &p.Settings) != nil {
			return promptSet{}, fmt.Errorf("the copy of the prompts of fidelity set %q is damaged", name)
		}
		set.prompts = append(set.prompts, p)
	}
	return set, nil
}
