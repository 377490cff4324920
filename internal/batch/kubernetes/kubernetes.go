// Package kubernetes runs each job as a Job of one pod. It does so with kubectl, so the user's own kubeconfig and its plugins apply.
package kubernetes

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"assay/internal/batch"
	"assay/internal/spec"
)

// Cluster implements batch.Remote. Only one that Serving has made can submit, list and cancel, and not from two goroutines.
type Cluster struct {
	program string
	cells   []*spec.Cell
	// places has each place as it is written, and what that meant when it was first used.
	places map[place]place
	jobs   map[string]*tracked
}

// tracked is what is remembered of a job between two looks at it.
type tracked struct {
	name  string
	at    place
	since time.Time
	// hasSecret and deleted say what this process has done.
	hasSecret, deleted bool
	// disruption outlasts the pod that showed it.
	disruption *batch.Status
	// supplied has the pods that have been brought the program.
	supplied map[string]bool
}

// Dialect implements batch.Scheduler.
func (*Cluster) Dialect() batch.Dialect {
	return batch.Dialect{
		Name: "Kubernetes", Field: "kubernetes", Programs: []string{"kubectl"},
		TimeOption: "pod.activeDeadlineSeconds", NodeOption: "pod.nodeName",
		QueueOptions: []string{"annotations", "copyCredentials", "labels", "memory", "patience", "program", "secrets", "serviceAccount"},
	}
}

// Options implements batch.Scheduler.
func (*Cluster) Options(h *spec.Hardware) (options map[string]any) {
	text, _ := json.Marshal(h.Kubernetes)
	_ = json.Unmarshal(text, &options)
	return options
}

// Serving implements batch.Remote.
func (*Cluster) Serving(program string, cells []*spec.Cell) batch.Remote {
	return &Cluster{program: program, cells: cells, places: map[place]place{}, jobs: map[string]*tracked{}}
}

// CopiesCredentials implements batch.Remote.
func (*Cluster) CopiesCredentials(h *spec.Hardware) bool {
	return h.Kubernetes.CopyCredentials == nil || *h.Kubernetes.CopyCredentials
}

// placeOf asks the kubeconfig only once. If another terminal switched its context in mid-run, the jobs would seem lost, and go to another cluster.
func (c *Cluster) placeOf(ctx context.Context, cell *spec.Cell) (at place, err error) {
	written := place{cell.Hardware.Kubernetes.Context, cell.Hardware.Kubernetes.Namespace}
	at, known := c.places[written]
	if !known {
		if at, err = written.resolve(ctx); err == nil {
			c.places[written] = at
		}
	}
	return at, err
}

func (c *Cluster) track(id, name string, at place) *tracked {
	if c.jobs[id] == nil {
		c.jobs[id] = &tracked{name: name, at: at, since: time.Now(), supplied: map[string]bool{}}
	}
	return c.jobs[id]
}

// Submit makes the Job before its Secret, so that the Secret has an owner from the start and can never be left behind.
func (c *Cluster) Submit(ctx context.Context, job batch.Job) (string, error) {
	at, err := c.placeOf(ctx, job.Cell)
	if err != nil {
		return "", err
	}
	// Two contexts may lead to one cluster.
	var namespaces []string
	for _, other := range c.places {
		namespaces = append(namespaces, other.namespace)
	}
	id := objectName(job.Prefix, job.Name)
	uid, err := at.create(ctx, jobManifest(job, slices.Compact(slices.Sorted(slices.Values(namespaces)))))
	if err != nil {
		return "", err
	}
	t := c.track(id, job.Name, at)
	if secret := secretManifest(job, uid); secret != nil {
		if _, err := at.create(ctx, secret); err != nil {
			// If this fails too, the next look at the queue finds the Job.
			_ = c.Cancel(ctx, []string{id})
			return "", err
		}
	}
	t.hasSecret = true
	return id, nil
}

// List also brings the program to the pods that wait for it.
func (c *Cluster) List(ctx context.Context, prefix string) ([]batch.Status, error) {
	var places []place
	for _, cell := range c.cells {
		if at, err := c.placeOf(ctx, cell); err != nil {
			return nil, err
		} else if !slices.Contains(places, at) {
			places = append(places, at)
		}
	}
	seen := map[string]*sighting{}
	for _, at := range places {
		if err := c.look(ctx, at, prefix, seen); err != nil {
			return nil, err
		}
	}
	for id, t := range c.jobs {
		if seen[id] == nil && t.deleted {
			delete(c.jobs, id)
		} else if seen[id] == nil {
			seen[id] = &sighting{tracked: t}
		}
	}
	c.supply(ctx, seen)
	var statuses []batch.Status
	for _, id := range slices.Sorted(maps.Keys(seen)) {
		s := seen[id]
		if s.needsEvent() {
			s.event = s.at.lastEvent(ctx, cmp.Or(s.pod, s.job).Metadata.UID)
		}
		status := s.status(time.Now())
		status.ID, status.Name = id, s.name
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func (c *Cluster) look(ctx context.Context, at place, prefix string, seen map[string]*sighting) error {
	objects, err := get[object](ctx, at, "jobs,pods", "--selector="+runLabel+"="+runOf(prefix))
	for _, o := range objects {
		name := o.Metadata.Annotations[jobAnnotation]
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		id := objectName(prefix, name)
		s := seen[id]
		if s == nil {
			s = &sighting{tracked: c.track(id, name, at), id: id, patience: c.patienceOf(o.Metadata.Annotations[cellAnnotation])}
			seen[id] = s
		}
		if o.Kind == "Job" {
			s.job = o
		} else if s.pod == nil || s.pod.Status.Phase == "Failed" {
			s.pod = o
		}
	}
	return err
}

// usualPatience leaves an autoscaler time to add a node.
const usualPatience = 10 * time.Minute

func (c *Cluster) patienceOf(cell string) time.Duration {
	for _, other := range c.cells {
		if patience, err := time.ParseDuration(other.Hardware.Kubernetes.Patience); other.Name == cell && err == nil {
			return patience
		}
	}
	return usualPatience
}

// byPlace leaves out the jobs that have been deleted already.
func (c *Cluster) byPlace(ids []string) map[place][]string {
	groups := map[place][]string{}
	for _, id := range ids {
		if t := c.jobs[id]; t != nil && !t.deleted {
			groups[t.at] = append(groups[t.at], id)
		}
	}
	return groups
}

// Cancel deletes the Jobs, each of which stays listed until its pod and its Secret are gone.
func (c *Cluster) Cancel(ctx context.Context, ids []string) (failures error) {
	for at, ids := range c.byPlace(ids) {
		_, err := at.kubectl(ctx, callPatience, nil, append([]string{"delete", "jobs", "--ignore-not-found", "--wait=false", "--cascade=foreground"}, ids...)...)
		for _, id := range ids {
			c.jobs[id].deleted = err == nil
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

// CancelCommand implements batch.Remote.
func (c *Cluster) CancelCommand(ids []string) string {
	var commands []string
	for at, ids := range c.byPlace(ids) {
		commands = append(commands, strings.Join(slices.Concat([]string{"kubectl"}, at.flags(), []string{"delete", "jobs"}, ids), " "))
	}
	slices.Sort(commands)
	return strings.Join(commands, "; ")
}

// create returns the object's UID. The manifest goes over standard input, which other users of this machine cannot read.
func (p place) create(ctx context.Context, manifest fields) (uid string, err error) {
	text, err := json.Marshal(manifest)
	if err != nil {
		return "", err
	}
	out, err := p.kubectl(ctx, callPatience, bytes.NewReader(text), "create", "--filename=-", "--output=jsonpath={.metadata.uid}")
	if err != nil && refused.MatchString(err.Error()) {
		return "", &batch.Refusal{Message: err.Error(), Full: strings.Contains(err.Error(), "exceeded quota")}
	} else if err == nil && len(out) == 0 {
		return "", fmt.Errorf("kubectl did not say that it made the %s", manifest["kind"])
	}
	return string(out), err
}
