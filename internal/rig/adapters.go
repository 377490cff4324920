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
	servers, route, wanted := subject.Deployment.Servers(), b.Cell.Engine.Routes.Models(), b.Cell.Workload.Adapters
	var list []byte
	if len(model.Listed) > 1 {
		list, _ = servers[0].Get(ctx, route)
	}
	for _, m := range servers {
		if len(wanted) == 0 || m.Name == "" {
			break
		}
		if err := lacksAdapter(m.Name, m.Models(ctx, route), wanted); err != nil {
			return model, err
		}
	}
	return amongAdapters(model, err, list, wanted)
}

func lacksAdapter(server string, listed []string, wanted map[string]float64) error {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if len(listed) > 0 && !slices.Contains(listed, name) {
			return fmt.Errorf("the workload names the adapter %q, which %s does not list (it has %s); load it there, or correct adapters",
				name, server, strings.Join(listed[:min(len(listed), 8)], ", "))
		}
	}
	return nil
}

// amongAdapters amends a choice, or its failure. An adapter is one that the workload names, or to which the list gives a parent.
func amongAdapters(model deploy.Model, failure error, list []byte, wanted map[string]float64) (deploy.Model, error) {
	if err := lacksAdapter("the server", model.Listed, wanted); err != nil {
		return model, err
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
