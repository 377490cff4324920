package kubernetes

import (
	"context"
	"os"

	"assay/internal/batch"
	"assay/internal/lib/host"
	"assay/internal/row"
)

// The manifest tells a job of its pod through these.
const (
	podVariable     = "ASSAY_POD"
	imageVariable   = "ASSAY_POD_IMAGE"
	sharingVariable = "ASSAY_POD_SHARING"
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
	return facts
}
