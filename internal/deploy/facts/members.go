package facts

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"assay/internal/deploy"
	"assay/internal/row"
)

// Servers asks each server about itself. The facts of one stand for all, and those of the others
// are added, under their names, where they differ. The evidence says where each mismatch was read.
func (s Subject) Servers(ctx context.Context, f *List, model deploy.Model) (evidence []string, err error) {
	answers := s.askServers(ctx, model)
	// A server that decodes is the one whose sampling and speculation count.
	usual := answers[slices.IndexFunc(answers, func(a *answer) bool { return !a.member.Prefills() })]
	if *f = append(*f, usual.found...); len(answers) > 1 {
		f.leastContext(answers)
	}
	for _, a := range answers {
		wrong := a.found
		if a != usual {
			wrong = a.differences(f, usual)
		}
		for _, fact := range wrong {
			if fact.Status == row.Mismatch {
				evidence = append(evidence, aboutEach(a.member, a.evidence(fact.Fact))...)
			}
		}
		if a.member.Name != "" {
			f.Note(a.member.Name, a.summary())
		}
		if a.err != nil && err == nil {
			err = fmt.Errorf("%s%w", about(a.member, ""), a.err)
		}
	}
	return evidence, err
}

// answer is what one server said.
type answer struct {
	*server
	found List
	err   error
}

func (s Subject) askServers(ctx context.Context, model deploy.Model) []*answer {
	servers := s.Deployment.Servers()
	return deploy.Gather(servers, func(m *deploy.Member) *answer {
		a := &answer{server: &server{Subject: s, member: m, model: model, replies: map[string][]byte{}, sources: map[string]string{}}}
		// The model was chosen from the first one's list.
		if m != servers[0] {
			a.model.Listed = m.Models(ctx, s.Cell.Engine.Routes.Models())
		}
		a.err = a.facts(ctx, &a.found)
		return a
	})
}

// alike are the facts in which servers may not differ, since they would be two things measured under one label.
var alike = []string{"model", "revision", "version", "precision", "dtype", "quantization", "kv_cache_dtype"}

// differences adds to f what this server has otherwise than the usual one, and returns those facts by their plain names.
func (a *answer) differences(f *List, usual *answer) (added List) {
	for _, fact := range a.found {
		other := usual.found.Observed(fact.Fact)
		if fact.Fact == "model" && fact.Status != row.Mismatch && a.lacksModel() && !usual.lacksModel() {
			fact.Observed, other = a.model.Listed[0], a.model.Name
		}
		switch {
		case fact.Observed == other || fact.Observed == "":
			continue
		case strings.HasPrefix(fact.Fact, caveat):
			if f.Observed(fact.Fact) == "" {
				f.Note(fact.Fact, about(a.member, fact.Observed))
			}
			continue
		case fact.Status == row.Mismatch:
		case other != "" && slices.Contains(alike, fact.Fact):
			fact = row.Fact{Fact: fact.Fact, Observed: fmt.Sprintf("%s, where %s has %s", fact.Observed, usual.member.Name, other), Status: row.Mismatch}
		}
		f.add(a.member, fact)
		added = append(added, fact)
	}
	return added
}

func (a *answer) lacksModel() bool {
	return len(a.model.Listed) > 0 && !slices.Contains(a.model.Listed, a.model.Name)
}

// summary is the one fact that each member has, so that a reader sees that it was checked.
func (a *answer) summary() string {
	parts := []string{a.found.Observed("model"), a.found.Observed("precision")}
	if version := a.found.Observed("version"); version != "" {
		parts = append(parts, "version "+version)
	}
	if node := a.member.Node(); node != "" {
		parts = append(parts, "on node "+node)
	}
	if given := a.member.Cards; given != nil && len(given.Env) > 0 {
		parts = append(parts, given.Env[0])
	}
	return cmp.Or(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), "ready")
}

// add records a fact that is one member's alone.
func (f *List) add(m *deploy.Member, fact row.Fact) {
	fact.Fact = m.Name + "." + fact.Fact
	*f = append(*f, fact)
}

// leastContext gives a deployment the context of its least server, as if that were its only one. The fingerprint then
// follows what the servers were started with, and not which of them found the least memory at this launch.
func (f *List) leastContext(answers []*answer) {
	var nominals, limits []string
	for _, a := range answers {
		nominals, limits = append(nominals, a.nominalContext), append(limits, cmp.Or(a.requestLimit, a.nominalContext))
	}
	*f = slices.DeleteFunc(*f, func(fact row.Fact) bool {
		return slices.Contains([]string{"context_length", "request_limit", "nominal_context_length"}, fact.Fact)
	})
	f.noteContext(least(nominals), least(limits))
}

// least is "" if none is a number.
func least(numbers []string) (text string) {
	lowest := math.MaxInt
	for _, number := range numbers {
		if n, err := strconv.Atoi(number); err == nil && n < lowest {
			lowest, text = n, number
		}
	}
	return text
}

// about says whose a text is, where there is more than one member.
func about(m *deploy.Member, text string) string {
	if m.Name == "" {
		return text
	}
	return m.Name + ": " + text
}

func aboutEach(m *deploy.Member, texts []string) []string {
	for i := range texts {
		texts[i] = about(m, texts[i])
	}
	return texts
}
