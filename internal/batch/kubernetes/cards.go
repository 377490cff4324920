package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"assay/internal/spec"
)

const (
	usualCardResource = "nvidia.com/gpu"
	visibleCards      = "NVIDIA_VISIBLE_DEVICES"
)

func canUseCards(c *spec.Cell) bool { return !c.Attached() && !c.Engine.Simulated }

// cardResourceOf is empty for a cell that needs no card. A count of 1 is the default, so it does not say that there is one.
func cardResourceOf(c *spec.Cell) string {
	switch h := c.Hardware; {
	case !canUseCards(c):
		return ""
	case h.Accelerator != "" || h.Count > 1:
		return cmp.Or(h.Kubernetes.CardResource, usualCardResource)
	default:
		return h.Kubernetes.CardResource
	}
}

// hideOthersCards is for a container that asks for none: CUDA's images would take every card of the node, other pods' too.
// It needs the overlay in place, which may ask for cards in its own way.
func hideOthersCards(container fields, c *spec.Cell) {
	if container == nil || asksForDevices(container) {
		return
	}
	env := append(listAt(container, "env"), fields{"name": visibleCards, "value": "void"})
	if canUseCards(c) {
		env = append(env, fields{"name": noCardVariable, "value": "true"})
	}
	container["env"] = env
}

func asksForDevices(container fields) bool {
	resources, _ := container["resources"].(fields)
	limits, _ := resources["limits"].(fields)
	for name := range limits {
		// Kubernetes' own resources have no domain.
		if strings.Contains(name, "/") {
			return true
		}
	}
	return len(listAt(container, "resources", "claims")) > 0 ||
		slices.ContainsFunc(listAt(container, "env"), func(variable any) bool { return keyOf(variable) == visibleCards })
}
