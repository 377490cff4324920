package kubernetes

import (
	"slices"
	"time"
)

// object has what is read of a Job or a pod.
type object struct {
	Kind     string
	Metadata struct {
		Name, UID   string
		Annotations map[string]string
		// DeletionTimestamp is when the object's grace period ends.
		DeletionTimestamp *time.Time
	}
	Spec struct {
		NodeName string
		Suspend  bool
	}
	Status struct {
		Phase, Reason, Message                   string
		Conditions                               []condition
		InitContainerStatuses, ContainerStatuses []container
	}
}

type condition struct{ Type, Status, Reason, Message string }

type container struct {
	Name, Image string
	State       struct {
		Running *struct{}
		Waiting *struct{ Reason, Message string }
		// Message has the end of the container's output, if it failed.
		Terminated *struct {
			ExitCode        int
			Reason, Message string
		}
	}
}

type event struct {
	Reason, Message string
	LastTimestamp   time.Time
}

// condition is nil unless the object has one of that type and status.
func (o *object) condition(kind, status string) *condition {
	for _, c := range o.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return &c
		}
	}
	return nil
}

// containers are in the order in which they start.
func (o *object) containers() []container {
	return slices.Concat(o.Status.InitContainerStatuses, o.Status.ContainerStatuses)
}

// container has no state if the pod has not got as far.
func (o *object) container(name string) container {
	for _, c := range o.containers() {
		if c.Name == name {
			return c
		}
	}
	return container{}
}
