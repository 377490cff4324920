package rig

import (
	"errors"
	"strings"
	"testing"

	"assay/internal/deploy"
	"assay/internal/spec"
)

func TestListedAdaptersAreNotTakenForModels(t *testing.T) {
	list := []byte(`{"data":[{"id":"base","parent":null},{"id":"ours"},{"id":"theirs","parent":"base"}]}`)
	listed, unsure := deploy.Model{Listed: []string{"base", "ours", "theirs"}}, errors.New("the server lists 3 models")
	if model, err := amongAdapters(listed, unsure, list, map[string]float64{"ours": 1}); err != nil || model.Name != "base" {
		t.Errorf("%+v, %v", model, err)
	}
	if _, err := amongAdapters(listed, unsure, list, nil); !errors.Is(err, unsure) {
		t.Errorf("with two that may be the model: %v", err)
	}
	if model, err := amongAdapters(listed, unsure, list, map[string]float64{"base": 1, "ours": 1}); err != nil || model.Name != "base" {
		t.Errorf("with a share for the model itself: %+v, %v", model, err)
	}
	if _, err := amongAdapters(listed, nil, list, map[string]float64{"gone": 1}); err == nil || !strings.Contains(err.Error(), `adapter "gone"`) {
		t.Errorf("with one missing: %v", err)
	}
	if _, err := amongAdapters(deploy.Model{Name: "base"}, nil, nil, map[string]float64{"gone": 1}); err != nil {
		t.Errorf("with no list: %v", err)
	}
}

func TestAReplyMayNameTheAdapter(t *testing.T) {
	b := &Bench{Cell: &spec.Cell{Workload: spec.Workload{Adapters: map[string]float64{"legal": 1}}}}
	if names := b.modelNames(); names.isOther("legal") || !names.isOther("support") {
		t.Error(names)
	}
}
