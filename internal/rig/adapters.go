package rig

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/deploy"
	"assay/internal/deploy/facts"
)

// chooseModel finds the cell's model among those listed that are not LoRA adapters.
func (b *Bench) chooseModel(ctx context.Context, subject facts.Subject) (deploy.Model, error) {
	model, err := subject.Deployment.ChooseModel(ctx, b.Cell, subject.Site)
	var list []byte
	if len(model.Listed) > 1 {
		list, _ = subject.Deployment.Get(ctx, b.Cell.Engine.Routes.Models())
	}
	return amongAdapters(model, err, list, b.Cell.Workload.Adapters)
}

// amongAdapters amends a choice, or its failure. An adapter is one that the workload names, or to which the list gives a parent.
func amongAdapters(model deploy.Model, failure error, list []byte, wanted map[string]float64) (deploy.Model, error) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if len(model.Listed) > 0 && !slices.Contains(model.Listed, name) {
			return model, fmt.Errorf("the workload names the adapter %q, which the server does not list (it has %s); load it there, or correct adapters",
				name, strings.Join(model.Listed[:min(len(model.Listed), 8)], ", "))
		}
	}
	hasParent, isParent := map[string]bool{}, map[string]bool{}
	for _, entry := range gjson.GetBytes(list, "data").Array() {
		hasParent[entry.Get("id").Str], isParent[entry.Get("parent").Str] = entry.Get("parent").Str != "", true
	}
	model.Listed = slices.DeleteFunc(slices.Clone(model.Listed), func(name string) bool {
		return name != model.Name && !isParent[name] && (hasParent[name] || wanted[name] > 0)
	})
	if failure != nil && len(model.Listed) == 1 {
		model.Name, failure = model.Listed[0], nil
	}
	return model, failure
}
