package kubernetes

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"assay/internal/batch"
	"assay/internal/lib/host"
	"assay/internal/spec"
)

const (
	mainContainer = "assay"

	runLabel       = "assay/run"
	jobAnnotation  = "assay/job"
	cellAnnotation = "assay/cell"
	// nodeAnnotation marks a pod that asks for the node that its cell was measured on.
	nodeAnnotation = "assay/node"

	// keptAfterEnd is how long the cluster keeps a Job, and so its Secret, that no coordinator comes back for.
	keptAfterEnd = 24 * time.Hour
)

// fields and list are the parts of a manifest, as decoded JSON has them.
type (
	fields = map[string]any
	list   = []any
)

func runOf(prefix string) string {
	return strings.TrimSuffix(strings.TrimPrefix(prefix, "assay-"), "-")
}

// objectName is that of a job's Job and Secret. It has the end of the run's id and the ticket, and so is valid whatever the cell is called.
func objectName(prefix, name string) string {
	run := runOf(prefix)
	return strings.ToLower("assay-" + run[max(0, len(run)-8):] + "-" + strings.TrimPrefix(name, prefix))
}

// Script gives the Job as YAML.
func (*Cluster) Script(job batch.Job) string {
	// The way through JSON turns the experiment's numbers into numbers.
	var manifest any
	text, _ := json.Marshal(jobManifest(job, nil))
	_ = yaml.Unmarshal(text, &manifest)
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	_ = encoder.Encode(manifest)
	return out.String()
}

// jobManifest keeps the pod away from assay's other pods in the namespaces, or else in its own.
func jobManifest(job batch.Job, namespaces []string) fields {
	k := job.Cell.Hardware.Kubernetes
	labels := fields{"app.kubernetes.io/name": "assay"}
	// An autoscaler would otherwise move the pod to empty its node.
	annotations := fields{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}
	maps.Copy(labels, asFields(k.Labels))
	maps.Copy(annotations, asFields(k.Annotations))
	labels[runLabel], annotations[jobAnnotation], annotations[cellAnnotation] = runOf(job.Prefix), job.Name, job.Cell.Name
	if job.Node != "" {
		annotations[nodeAnnotation] = job.Node
	}
	metadata := fields{"name": objectName(job.Prefix, job.Name), "labels": labels, "annotations": annotations}
	if k.Namespace != "" {
		metadata["namespace"] = k.Namespace
	}
	return fields{"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": fields{
		// The coordinator decides whether there is another try, and where.
		"backoffLimit": 0,
		// This leaves word of an eviction on the Job, which outlasts its pod.
		"podFailurePolicy":        fields{"rules": list{fields{"action": "FailJob", "onPodConditions": list{fields{"type": "DisruptionTarget", "status": "True"}}}}},
		"ttlSecondsAfterFinished": int(keptAfterEnd.Seconds()),
		"template":                fields{"metadata": fields{"labels": labels, "annotations": annotations}, "spec": podSpec(job, namespaces)},
	}}
}

func podSpec(job batch.Job, namespaces []string) fields {
	k := job.Cell.Hardware.Kubernetes
	volumes, mounts := volumesOf(k)
	container := containerOf(job)
	container["volumeMounts"] = mounts
	// A Service named vllm would set VLLM_PORT, which vLLM reads.
	pod := fields{"restartPolicy": "Never", "enableServiceLinks": false, "containers": list{container}, "volumes": volumes}
	if k.ServiceAccount != "" {
		pod["serviceAccountName"] = k.ServiceAccount
	} else {
		pod["automountServiceAccountToken"] = false
	}
	if len(k.NodeSelector) > 0 {
		pod["nodeSelector"] = asFields(k.NodeSelector)
	}
	pod = merge(pod, k.Pod)
	hideOthersCards(mainOf(pod), job.Cell)
	// This follows the overlay, since a cell's caveats rely on it.
	if k.Node != sharedNode {
		apart := fields{"topologyKey": "kubernetes.io/hostname", "labelSelector": fields{"matchExpressions": list{fields{"key": runLabel, "operator": "Exists"}}}}
		if len(namespaces) > 1 {
			apart["namespaces"] = namespaces
		}
		pod = merge(pod, fields{"affinity": fields{"podAntiAffinity": fields{required: list{apart}}}})
	}
	// A pod that names its node bypasses the scheduler, and so would wait neither for other cells nor for cards.
	if node, _ := pod["nodeName"].(string); node != "" {
		delete(pod, "nodeName")
		bind(pod, node)
	}
	if k.Program == "" {
		addReceiver(pod)
	}
	if job.Node != "" {
		bind(pod, job.Node)
	}
	return pod
}

func containerOf(job batch.Job) fields {
	k := job.Cell.Hardware.Kubernetes
	fromPod := func(name, path string) fields {
		return fields{"name": name, "valueFrom": fields{"fieldRef": fields{"fieldPath": path}}}
	}
	env := list{
		fromPod(host.NodeVariable, "spec.nodeName"), fromPod(podVariable, "metadata.name"),
		fields{"name": imageVariable, "value": literal(k.Image)}, fields{"name": sharingVariable, "value": cmp.Or(k.Node, apartNode)},
	}
	requests, limits := fields{}, fields{}
	if resource := cardResourceOf(job.Cell); resource != "" {
		limits[resource] = job.Cell.Hardware.Count
	}
	// A limit on the processor would show in the timings, as pauses.
	if k.CPU != nil {
		requests["cpu"] = k.CPU
	}
	if k.Memory != "" {
		requests["memory"], limits["memory"] = k.Memory, k.Memory
	}
	container := fields{
		"name": mainContainer, "image": k.Image, "command": literals(append([]string{cmp.Or(k.Program, suppliedProgram)}, job.Command[1:]...)),
		"env": env, "terminationMessagePolicy": "FallbackToLogsOnError",
	}
	resources := fields{"requests": requests, "limits": limits}
	if maps.DeleteFunc(resources, func(_ string, amounts any) bool { return len(amounts.(fields)) == 0 }); len(resources) > 0 {
		container["resources"] = resources
	}
	// The last to have a variable sets it, so the user's own Secrets go last.
	var sources list
	if len(secretData(job)) > 0 {
		sources = append(sources, fields{"secretRef": fields{"name": objectName(job.Prefix, job.Name)}})
	}
	for _, name := range k.Secrets {
		sources = append(sources, fields{"secretRef": fields{"name": name}})
	}
	if sources != nil {
		container["envFrom"] = sources
	}
	return container
}

func volumesOf(k *spec.Kubernetes) (volumes, mounts list) {
	// Servers that span cards talk through shared memory, of which a container has only 64 MB.
	sources := map[string]fields{"/dev/shm": {"emptyDir": fields{"medium": "Memory"}}}
	if k.Program == "" {
		sources[programFolder] = fields{"emptyDir": fields{}}
	}
	maps.Copy(sources, k.Mounts)
	for i, path := range slices.Sorted(maps.Keys(sources)) {
		name := fmt.Sprint("assay-", i+1)
		volumes, mounts = append(volumes, merge(sources[path], fields{"name": name})), append(mounts, fields{"name": name, "mountPath": path})
	}
	return volumes, mounts
}

// addReceiver makes it like the main container, so that it passes the same quotas and policies.
func addReceiver(pod fields) {
	receiver := fields{"name": receiverContainer, "command": literals(receiverCommand())}
	for name, value := range mainOf(pod) {
		if slices.Contains([]string{"image", "imagePullPolicy", "resources", "securityContext", "terminationMessagePolicy", "volumeMounts"}, name) {
			receiver[name] = value
		}
	}
	pod["initContainers"] = append(list{receiver}, listAt(pod, "initContainers")...)
}

func mainOf(pod fields) fields {
	for _, container := range listAt(pod, "containers") {
		if c, _ := container.(fields); c["name"] == mainContainer {
			return c
		}
	}
	return nil
}

const required = "requiredDuringSchedulingIgnoredDuringExecution"

// bind adds the node to each of the alternatives that the pod has already.
func bind(pod fields, node string) {
	only := fields{"matchFields": list{fields{"key": "metadata.name", "operator": "In", "values": list{node}}}}
	var terms list
	for _, term := range listAt(pod, "affinity", "nodeAffinity", required, "nodeSelectorTerms") {
		term, _ := term.(fields)
		terms = append(terms, merge(term, only))
	}
	if terms == nil {
		terms = list{only}
	}
	for _, value := range []any{nil, fields{"nodeSelectorTerms": terms}} {
		maps.Copy(pod, merge(pod, fields{"affinity": fields{"nodeAffinity": fields{required: value}}}))
	}
}

// secretData has the job's variables that have a value.
func secretData(job batch.Job) map[string][]byte {
	data := map[string][]byte{}
	for _, entry := range job.Env {
		if name, value, _ := strings.Cut(entry, "="); value != "" {
			data[name] = []byte(value)
		}
	}
	return data
}

// secretManifest is nil if the job needs none. The cluster removes it with the Job of that UID.
func secretManifest(job batch.Job, uid string) fields {
	name, data := objectName(job.Prefix, job.Name), secretData(job)
	if len(data) == 0 {
		return nil
	}
	return fields{"apiVersion": "v1", "kind": "Secret", "immutable": true, "data": data, "metadata": fields{
		"name": name, "labels": fields{runLabel: runOf(job.Prefix)},
		"ownerReferences": list{fields{"apiVersion": "batch/v1", "kind": "Job", "name": name, "uid": uid}},
	}}
}

// literal keeps the kubelet from reading $(NAME) as a variable.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func literals(texts []string) (all list) {
	for _, text := range texts {
		all = append(all, literal(text))
	}
	return all
}

func asFields(texts map[string]string) fields {
	all := fields{}
	for name, text := range texts {
		all[name] = text
	}
	return all
}
