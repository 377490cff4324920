package kubernetes

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"assay/internal/batch"
	"assay/internal/lib/host"
	"assay/internal/row"
)

// The manifest tells a job of its pod through these.
const (
	podVariable     = "ASSAY_POD"
	imageVariable   = "ASSAY_POD_IMAGE"
	sharingVariable = "ASSAY_POD_SHARING"
	noCardVariable  = "ASSAY_POD_NO_CARD"
)

// The values of kubernetes.node.
const apartNode, sharedNode, dedicatedNode = "apart", "shared", "dedicated"

// Here implements batch.Scheduler. A pod is never started again.
func (*Cluster) Here() batch.Place {
	if os.Getenv(podVariable) == "" {
		return batch.Place{}
	}
	return batch.Place{ID: os.Getenv(podVariable), Node: os.Getenv(host.NodeVariable)}
}

// Facts implements batch.Scheduler. A pod cannot see its neighbours, so it has only the experiment's word that there are none.
func (c *Cluster) Facts(context.Context) (facts []row.Fact) {
	here, sharing := c.Here(), os.Getenv(sharingVariable)
	if here.ID == "" {
		return nil
	}
	note := func(name, observed string) { facts = append(facts, row.Fact{Fact: name, Observed: observed}) }
	note("kubernetes_pod", here.ID)
	note("kubernetes_node", here.Node)
	note("kubernetes_image", os.Getenv(imageVariable))
	note("kubernetes_sharing", sharing)
	switch sharing {
	case dedicatedNode:
	case sharedNode:
		note("caveat_shared_node", "the pod may have shared its node with other cells and other work, which can slow the server and the client")
	default:
		note("caveat_shared_node", `other work may have shared the pod's node, which can slow the server and the client; if none can, set kubernetes.node: "dedicated"`)
	}
	if os.Getenv(noCardVariable) != "" {
		note("caveat_no_card", "the pod asked for no card, so the server ran on the processor alone; if it should have one, set the hardware's accelerator")
	}
	if cores := coreLimit(os.DirFS("/sys/fs/cgroup")); cores > 0 {
		note("caveat_cpu_limit", fmt.Sprintf("the pod had a cpu limit of %g, at which the server and the client are both paused; "+
			"remove it from kubernetes.pod, or from the namespace's LimitRange", cores))
	}
	return facts
}

// coreLimit is what a container's control group holds it to, or 0. A namespace may add a limit that no manifest asked for.
func coreLimit(group fs.FS) float64 {
	text, err := fs.ReadFile(group, "cpu.max")
	if err != nil {
		// Version 1 has a file for each number.
		quota, _ := fs.ReadFile(group, "cpu/cpu.cfs_quota_us")
		period, _ := fs.ReadFile(group, "cpu/cpu.cfs_period_us")
		text = slices.Concat(quota, period)
	}
	var quota, period float64
	if _, err := fmt.Sscan(string(text), &quota, &period); err != nil || quota <= 0 || period <= 0 {
		return 0
	}
	return quota / period
}
