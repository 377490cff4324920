package stages

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/record"
	"assay/internal/request"
	"assay/internal/result"
	"assay/internal/rig"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic/load"
)

// Fidelity is the name of the stage that holds each cell's beliefs about the next token against the baseline's.
const Fidelity = "fidelity"

// fidelity has the baseline answer each set's prompts, and then answer them again, which is the noise floor. Any other
// cell reads those answers from the store, and is asked about more and more of them until its verdict is clear.
type fidelity struct{}

func (fidelity) Name() string { return Fidelity }

func (fidelity) Run(ctx context.Context, b *rig.Bench) error {
	if len(b.Fidelity) == 0 {
		return nil
	}
	f := &fidelityRun{Bench: b, baseline: b.Experiment.BaselineOf(b.Cell)}
	if f.baseline != b.Cell {
		var err error
		if f.reference, err = b.BaselineRecord(); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.Fidelity)) {
		if err := f.set(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

type fidelityRun struct {
	*rig.Bench
	baseline *spec.Cell
	// reference is the baseline's record. It is nil on the baseline itself, and where the run has none.
	reference record.CellRecord
	// top is how many tokens the server gives for a position, once load is set.
	top  int
	load float64
}

// The passes over a set's prompts. A trial's variant is the set's name, a slash, and one of these.
const (
	referencePass = "reference"
	greedyPass    = "greedy"
	forcedPass    = "forced"
	// shownPass gets a forced cell's own answers to the prompts that moved most.
	shownPass = "shown"
)

// HasAnswered reports whether a baseline has given all that other cells need of a fidelity set.
func HasAnswered(baseline record.CellRecord, set string) bool {
	return slices.ContainsFunc(baseline.Trials(), func(t row.Trial) bool {
		return t.Stage == Fidelity && t.Status == row.Complete && t.Variant == set+"/"+greedyPass
	})
}

func (f *fidelityRun) set(ctx context.Context, name string) error {
	if f.baseline == f.Cell {
		return f.asBaseline(ctx, name)
	}
	if f.reference == nil || !HasAnswered(f.reference, name) {
		f.Lines().Say(Fidelity, "%s is not measured: the run has no answers of the baseline", name)
		return nil
	}
	answers, err := result.ReadReference(ctx, f.Record.Only(inStages(Fidelity), f.reference), name)
	if err != nil || len(answers) == 0 {
		return err
	}
	if err := f.prepare(ctx); err != nil {
		return err
	}
	// The probes alone may show another tokenizer, and an id that is out of its range can end a server.
	found, err := result.ReadFidelity(ctx, f.Record.Only(func(t row.Trial) bool {
		return t.Stage == Fidelity && (!f.owns(t) || !strings.Contains(t.Variant, "/"))
	}, f.reference), f.Cell.Name, name)
	if err != nil {
		return err
	}
	if found.Settled {
		f.say(found)
		return nil
	}
	if answers[0].WasForced && f.canForce(name, answers) {
		if found, err = f.compare(ctx, name, forcedPass, answers); err != nil {
			return err
		}
	}
	if found.Method == forcedPass {
		err = f.showMoved(ctx, name)
	} else {
		found, err = f.compare(ctx, name, greedyPass, answers)
	}
	if err == nil {
		f.say(found)
	}
	return err
}

// tokenizerProbes differ by a text that hardly two tokenizers count alike. A template adds the same to both.
var tokenizerProbes = []string{
	"Reply with one word.",
	"Reply with one word. Übermäßig große Straßenbahnhaltestellen, 3.14159265 × 10⁻²³, функция распределения, 今天天气很好, こんにちは, مرحبا بالعالم, " +
		"for (i=0;i<=n;++i){\n\t\tsum_of_squares+=x[i]**2;}  2024-01-31T18:05:00Z antidisestablishmentarianism 🙂.",
}

// prepare settles the load, and asks for fewer and fewer tokens until the server answers.
func (f *fidelityRun) prepare(ctx context.Context) (err error) {
	if f.load > 0 {
		return nil
	}
	// Passes that belong together share a load, also when a resume comes between them.
	if i := slices.IndexFunc(f.Record.Trials(), func(t row.Trial) bool { return f.Counts(t) && t.Stage == Fidelity && strings.Contains(t.Variant, "/") }); i >= 0 {
		f.load = f.Record.Trials()[i].Load
	} else if f.load, err = qualityLoad(ctx, f.Bench); err != nil {
		return err
	}
	var probes []rig.Prompt
	for i, text := range tokenizerProbes {
		probes = append(probes, rig.Prompt{Request: request.Request{Prompt: text, MaxTokens: 16}, Item: i})
	}
	for _, f.top = range []int{20, 5, 1, 0} {
		if f.Cell.Engine.Routes[rig.Scoring{Top: f.top}.API(f.Cell.Serving)] == "" {
			continue
		}
		done, _, err := f.Measure(ctx, rig.Trial{
			Stage: Fidelity, Variant: "probe " + strconv.Itoa(f.top), Plan: f.Plans().Pass(load.Concurrent, 1, len(probes)),
			Prompts: probes, Scoring: &rig.Scoring{Top: f.top},
		})
		if err != nil {
			return err
		}
		answered, err := result.ReadAnyAnswered(ctx, f.Record.Only(func(t row.Trial) bool { return t.Trial == done.Trial }))
		if err != nil || answered {
			return err
		}
	}
	return nil
}

func (f *fidelityRun) trial(name, pass string, repeat int, prompts []rig.Prompt) rig.Trial {
	return rig.Trial{
		Stage: Fidelity, Variant: name + "/" + pass, Repeat: repeat, Plan: f.Plans().Pass(f.Cell.Workload.Scenario, f.load, len(prompts)), Prompts: prompts,
		Scoring:        &rig.Scoring{Top: f.top, OfPrompt: pass == forcedPass && f.Cell.Engine.ScoresPrompts()},
		KeepsPromptIDs: pass == referencePass,
	}
}

// ask starts from an empty prefix cache.
func (f *fidelityRun) ask(ctx context.Context, t rig.Trial) error {
	if _, done := f.Find(t); !done {
		if err := f.ResetCache(ctx); err != nil {
			return err
		}
	}
	_, _, err := f.Measure(ctx, t)
	return err
}

// owns tells the cell's trials from the baseline's. They may bear the name of a cell that differs from it only in price.
func (f *fidelityRun) owns(t row.Trial) bool {
	own := f.Record.Trials()
	return len(own) > 0 && t.Cell == own[0].Cell
}

// upTo queries the baseline's trials, and this cell's less the later repeats of a variant, so that a choice comes out the same when it is made again.
func (f *fidelityRun) upTo(variant string, repeat int) row.Query {
	keep := func(t row.Trial) bool {
		return t.Stage == Fidelity && (!f.owns(t) || t.Variant != variant || t.Repeat <= int64(repeat))
	}
	if f.reference == nil {
		return f.Record.Only(keep)
	}
	return f.Record.Only(keep, f.reference)
}

// mostReferenceTrials bounds the rounds in which short answers leave room for more prompts.
const mostReferenceTrials = 6

func (f *fidelityRun) asBaseline(ctx context.Context, name string) error {
	if err := f.prepare(ctx); err != nil {
		return err
	}
	prompts, left := f.Fidelity[name], f.Experiment.Stages.Fidelity[name].Tokens
	var answers []result.Reference
	for repeat, asked := 1, 0; repeat <= mostReferenceTrials; repeat++ {
		// Each prompt that is asked may use its whole cap.
		var more []rig.Prompt
		for room := left; asked < len(prompts) && prompts[asked].MaxTokens <= room; asked++ {
			more, room = append(more, rig.Prompt{Request: prompts[asked], Item: asked}), room-prompts[asked].MaxTokens
		}
		if more == nil {
			break
		}
		t := f.trial(name, referencePass, repeat, more)
		err := f.ask(ctx, t)
		if err == nil {
			answers, err = result.ReadReference(ctx, f.upTo(t.Variant, repeat), name)
		}
		if err != nil {
			return err
		}
		left = f.Experiment.Stages.Fidelity[name].Tokens
		for _, a := range answers {
			left -= int(a.Tokens)
		}
	}
	if len(answers) == 0 {
		f.Lines().Say(Fidelity, "%s: no prompt was answered", name)
		return nil
	}
	return f.repeatAnswers(ctx, name, answers)
}

// repeatAnswers holds the baseline against itself, in each way that another cell will be. The greedy pass is the last, and so marks the end.
func (f *fidelityRun) repeatAnswers(ctx context.Context, name string, answers []result.Reference) error {
	passes := []string{greedyPass}
	if f.canForce(name, answers) && slices.ContainsFunc(f.Experiment.Cells, func(c *spec.Cell) bool {
		return c != f.Cell && c.Workload.Name == f.Cell.Workload.Name && c.Engine.ForcesLike(f.Cell.Engine)
	}) {
		passes = []string{forcedPass, greedyPass}
	}
	for _, pass := range passes {
		if err := f.ask(ctx, f.trial(name, pass, 1, f.prompts(name, pass, answers))); err != nil {
			return err
		}
	}
	found, err := result.ReadFidelity(ctx, f.upTo("", 0), f.Cell.Name, name)
	if err == nil {
		f.say(found)
	}
	return err
}

// mostScoredPrompt keeps a reply that scores every token of its prompt to a few tens of megabytes.
const mostScoredPrompt = 8192

// canForce reports whether the baseline's answers can be put through this cell, token by token.
// Tools and formats rule that out, since a server's own grammar may have shaped what it believed.
func (f *fidelityRun) canForce(name string, answers []result.Reference) bool {
	unfit := func(a result.Reference) bool {
		return f.Fidelity[name][a.Item].Settings != nil || f.Cell.Engine.ScoresPrompts() && (len(a.PromptIDs) == 0 || len(a.PromptIDs) > mostScoredPrompt)
	}
	return f.Cell.Engine.ForcesLike(f.baseline.Engine) && f.top > 0 && !slices.ContainsFunc(answers, unfit) &&
		slices.ContainsFunc(answers, func(a result.Reference) bool { return len(a.TokenIDs) > 0 })
}

func (f *fidelityRun) prompts(name, pass string, answers []result.Reference) (prompts []rig.Prompt) {
	for _, a := range answers {
		p := rig.Prompt{Request: f.Fidelity[name][a.Item], Item: int(a.Item)}
		switch {
		case pass != forcedPass:
			prompts = append(prompts, p)
		case !f.Cell.Engine.ScoresPrompts():
			prompts = append(prompts, heldTo(p, a))
		case len(a.TokenIDs) > 0:
			p.Request, p.Scored = request.Request{TokenIDs: narrowed(slices.Concat(a.PromptIDs, a.TokenIDs)), MaxTokens: 1}, len(a.TokenIDs)
			prompts = append(prompts, p)
		}
	}
	return prompts
}

// heldTo has a grammar hold the reply to an answer. One with no ids leaves it free.
func heldTo(p rig.Prompt, a result.Reference) rig.Prompt {
	if len(a.TokenIDs) == 0 {
		return p
	}
	p.Force, p.MaxTokens = narrowed(a.TokenIDs), len(a.TokenIDs)
	// A grammar cannot name the token that ends a reply, and allows nothing else once it is through.
	if a.EndsSilently && len(p.Force) > 1 {
		p.Force = p.Force[:len(p.Force)-1]
	}
	return p
}

func narrowed(wide []int64) (ids []int32) {
	for _, id := range wide {
		ids = append(ids, int32(id))
	}
	return ids
}

// firstLook is the fewest prompts on which a verdict is taken, unless there are no more.
const firstLook = 20

// compare doubles the prompts until the verdict is clear. A look that is recorded counts even so, since the limits may have changed.
func (f *fidelityRun) compare(ctx context.Context, name, pass string, answers []result.Reference) (found result.Fidelity, err error) {
	prompts, size := f.prompts(name, pass, answers), firstLook
	if f.Cell.Workload.Scenario != load.Server {
		size = max(size, int(f.load))
	}
	for look, asked := 1, 0; asked < len(prompts); look++ {
		end := min(len(prompts), max(size, 2*asked))
		t := f.trial(name, pass, look, prompts[asked:end])
		if _, recorded := f.Find(t); !recorded && look > 1 && (found.Settled || pass == forcedPass && found.Method != forcedPass) {
			break
		}
		if err := f.ask(ctx, t); err != nil {
			return found, err
		}
		if found, err = result.ReadFidelity(ctx, f.upTo(t.Variant, look), f.Cell.Name, name); err != nil {
			return found, err
		}
		asked = end
	}
	return found, nil
}

func (f *fidelityRun) showMoved(ctx context.Context, name string) error {
	moved, err := result.ReadMoved(ctx, f.upTo("", 0), f.Cell.Name, name)
	var prompts []rig.Prompt
	for _, m := range moved {
		prompts = append(prompts, rig.Prompt{Request: f.Fidelity[name][m.Item], Item: int(m.Item)})
	}
	if err != nil || prompts == nil {
		return err
	}
	return f.ask(ctx, f.trial(name, shownPass, 1, prompts))
}

func (f *fidelityRun) say(found result.Fidelity) {
	line := found.Name + ": "
	if found.KL != nil {
		line += "KL " + words.Figure(*found.KL) + ", "
	}
	if found.Agreement != nil {
		line += words.Percent(*found.Agreement) + " agree on " + words.Plural(int(found.Tokens), "token") + "; "
	}
	switch found.Verdict {
	case "baseline":
		line += "that is the noise floor"
	case "not_compared":
		line += found.Reason
	default:
		line += strings.ReplaceAll(found.Verdict, "_", " ")
	}
	f.Lines().Say(Fidelity, "%-11s  %s", words.Load(f.load, f.Cell.Workload.Scenario), line)
}

func (fidelity) estimate(b *rig.Bench) (least, most time.Duration) {
	for name, prompts := range b.Fidelity {
		n := min(len(prompts), b.Experiment.Stages.Fidelity[name].Tokens/prompts[0].MaxTokens)
		l, m := passTimes(b, n, b.Cell.Workload.Load, b.Cell.Workload.Scenario)
		if b.Experiment.IsBaseline(b.Cell) {
			least, most = least+l, most+3*m
		} else {
			least, most = least+l/8, most+m
		}
	}
	return least, most
}
