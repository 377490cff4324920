package kubernetes

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"assay/internal/batch"
)

const (
	// briefPatience is for faults that only a person or a passing outage explains, and pullPatience for a registry that does not answer.
	briefPatience, pullPatience = 30 * time.Second, 2 * time.Minute
	// A pod that outlasts its grace period by so much is on a node that no longer reports.
	silentNode = time.Minute
	// Events are asked for only once a job has had the time to start by itself.
	startingTime = 3 * time.Second
)

// sighting is one look at a job. Its Job or its pod may be nil.
type sighting struct {
	*tracked
	id       string
	job, pod *object
	// event is the latest of the pod, or of the Job if there is none.
	event event
	// supplyErr is why the program could not be brought to the pod.
	supplyErr error
	patience  time.Duration
}

// needsEvent reports whether the job may be held up by something that only an event tells of.
func (s *sighting) needsEvent() bool {
	if s.job == nil || s.deleted || time.Since(s.since) < startingTime {
		return false
	}
	if s.pod == nil {
		return len(s.job.Status.Conditions) == 0
	}
	containers := s.pod.containers()
	return len(containers) > 0 && containers[0].State.Waiting != nil && s.pod.Status.Phase == "Pending"
}

func (s *sighting) status(now time.Time) batch.Status {
	switch {
	case s.job == nil && s.pod == nil:
		return batch.Status{State: batch.Cancelled, Text: "deleted"}
	case s.job == nil || s.job.Metadata.DeletionTimestamp != nil:
		return batch.Status{State: batch.Ending, Text: "being deleted"}
	case s.pod == nil:
		return s.withoutPod()
	}
	status := s.ofPod(now)
	status.Node = s.pod.Spec.NodeName
	return status
}

func (s *sighting) unfit(patience time.Duration, text, detail string) batch.Status {
	return batch.Status{State: batch.Unfit, Text: text, Detail: detail, Patience: min(patience, s.patience)}
}

func (s *sighting) withoutPod() batch.Status {
	failed := cmp.Or(s.job.condition("Failed", "True"), s.job.condition("FailureTarget", "True"))
	switch {
	case s.job.condition("Complete", "True") != nil:
		return batch.Status{State: batch.Succeeded, Text: "completed"}
	case failed != nil && s.disruption != nil:
		return *s.disruption
	case failed != nil && failed.Reason == "PodFailurePolicy":
		return batch.Status{State: batch.Lost, Text: "had its pod evicted", Detail: keepPods}
	case failed != nil:
		return batch.Status{State: batch.Lost, Text: "had its pod deleted", Detail: findDeleter}
	case s.job.Spec.Suspend:
		return batch.Status{State: batch.Queued, Text: "suspended, until a queue admits it"}
	case s.event.Reason == "FailedCreate" && strings.Contains(s.event.Message, "exceeded quota"):
		return batch.Status{State: batch.Queued, Text: "waits for room in the namespace's quota: " + afterPodName(s.event.Message)}
	case s.event.Reason == "FailedCreate":
		return s.unfit(briefPatience, "is allowed no pod: "+afterPodName(s.event.Message), "change its kubernetes options, or the namespace")
	}
	return batch.Status{State: batch.Queued, Text: "pending"}
}

// afterPodName leaves out the name, which differs at each of the controller's tries.
func afterPodName(message string) string {
	_, reason, _ := strings.Cut(message, " is forbidden: ")
	return cmp.Or(reason, message)
}

const (
	keepPods    = "use nodes that are not drained or pre-empted, or raise kubernetes.pod.priorityClassName"
	findDeleter = "find out what deletes pods in this namespace"
)

func (s *sighting) ofPod(now time.Time) batch.Status {
	pod, main := s.pod, s.pod.container(mainContainer).State
	on := " on " + pod.Spec.NodeName
	if main.Terminated != nil && main.Terminated.ExitCode == 0 {
		return batch.Status{State: batch.Succeeded, Text: "completed" + on}
	}
	ended := pod.Status.Phase == "Failed" || main.Terminated != nil
	if cut := disruptionOf(pod); cut != nil {
		// A pod that the kubelet has evicted may be deleted later, and still says so.
		s.disruption = cut
		switch deadline := pod.Metadata.DeletionTimestamp; {
		case ended || cut.State == batch.NodeLost:
			return *cut
		case deadline != nil && now.Sub(*deadline) > silentNode:
			return nodeLost(pod)
		case deadline != nil:
			return batch.Status{State: batch.Ending, Text: "stopping" + on}
		}
	}
	switch {
	case ended:
		return failureOf(pod)
	case main.Running != nil:
		return batch.Status{State: batch.Running, Text: "running" + on}
	case pod.Spec.NodeName == "":
		return s.unscheduled()
	}
	return s.starting()
}

func nodeLost(pod *object) batch.Status {
	return batch.Status{State: batch.NodeLost, Text: "lost its node " + pod.Spec.NodeName, Detail: "use nodes that are not taken away"}
}

// disruptionOf is nil unless something outside the pod ends it.
func disruptionOf(pod *object) *batch.Status {
	var from string
	if pod.Spec.NodeName != "" {
		from = " from " + pod.Spec.NodeName
	}
	switch target := pod.condition("DisruptionTarget", "True"); {
	case pod.Status.Reason == "Evicted":
		return &batch.Status{
			State: batch.Lost, Text: "had its pod evicted" + from + ": " + sentence(pod.Status.Message),
			Detail: "ask for as much as the pod uses, with kubernetes.memory or its container's ephemeral-storage, and keep downloads in kubernetes.mounts",
		}
	case target != nil && (target.Reason == "DeletionByTaintManager" || target.Reason == "DeletionByPodGC"):
		return new(nodeLost(pod))
	case target != nil:
		return &batch.Status{State: batch.Lost, Text: "had its pod evicted" + from + ": " + sentence(cmp.Or(target.Message, target.Reason)), Detail: keepPods}
	case pod.Metadata.DeletionTimestamp != nil:
		return &batch.Status{State: batch.Lost, Text: "had its pod deleted" + from, Detail: findDeleter}
	}
	return nil
}

// cannotExecute is what a runtime or a dynamic loader says, before the program has said anything.
var cannotExecute = regexp.MustCompile(`^exec \S+: |^\S+: error while loading shared libraries|^\S+: .*version .*not found \(required by|^Error (loading shared library|relocating)`)

func failureOf(pod *object) batch.Status {
	on := " on " + pod.Spec.NodeName
	if pod.Status.Reason == "DeadlineExceeded" {
		return batch.Status{State: batch.TimedOut, Text: "reached its time limit" + on}
	}
	for _, c := range pod.containers() {
		end := c.State.Terminated
		if end == nil || end.ExitCode == 0 || pod.Status.Reason != "" {
			continue
		}
		said, ours := strings.TrimSpace(end.Message), c.Name == mainContainer || c.Name == receiverContainer
		switch {
		case end.Reason == "OOMKilled":
			return batch.Status{State: batch.Hopeless, Text: "ran out of memory" + on, Detail: "raise kubernetes.memory, which also has to hold what is in /dev/shm"}
		case c.Name == receiverContainer && end.ExitCode == exitUnsupplied:
			return batch.Status{State: batch.Lost, Text: "was not brought the program in time", Detail: "keep `assay run` going until the pods have started, or set kubernetes.program"}
		case ours && (end.Reason == "StartError" || end.Reason == "ContainerCannotRun" || cannotExecute.MatchString(said)):
			first, _, _ := strings.Cut(said, "\n")
			return batch.Status{
				State: batch.Hopeless, Text: "cannot run assay in its image: " + first,
				Detail: "use an image with sh, glibc and libstdc++ for this machine's processor, or one that has assay, named by kubernetes.program",
			}
		}
		status := batch.Status{State: batch.Lost, Text: fmt.Sprintf("failed%s, with status %d", on, end.ExitCode)}
		if lines := strings.Split(said, "\n"); said != "" {
			status.Detail = "its container " + c.Name + " last said: " + lines[len(lines)-1]
		}
		return status
	}
	return batch.Status{State: batch.Lost, Text: "failed" + on + ": " + sentence(cmp.Or(pod.Status.Message, pod.Status.Reason, "no reason is given"))}
}

var (
	nodeCount = regexp.MustCompile(`^0/(\d+) nodes`)
	// These pass when other pods end.
	occupied     = regexp.MustCompile(`Insufficient|anti-affinity|Too many pods|free ports`)
	schedulerEnd = regexp.MustCompile(`(?s)\.? (no new claims to deallocate|preemption:).*`)
)

func (s *sighting) unscheduled() batch.Status {
	c := s.pod.condition("PodScheduled", "False")
	if c == nil || c.Reason != "Unschedulable" {
		return batch.Status{State: batch.Queued, Text: "pending"}
	}
	reason, busy := sentence(schedulerEnd.ReplaceAllString(c.Message, "")), occupied.MatchString(c.Message)
	// The scheduler says of a node that is too small, even when empty, that it would not help to take pods off it.
	if nodes := nodeCount.FindStringSubmatch(c.Message); nodes != nil && strings.Contains(c.Message, " "+nodes[1]+" Preemption is not helpful") {
		busy = false
	}
	status := batch.Status{State: batch.Queued, Text: "waits for a node: " + reason}
	if !busy {
		status = s.unfit(s.patience, "cannot be scheduled: "+reason,
			"change the hardware's count or its kubernetes options; if a node is on its way, raise kubernetes.patience")
	}
	if s.pod.Metadata.Annotations[nodeAnnotation] != "" {
		status.State = batch.NodeAway
	}
	return status
}

// noSuchImage is a registry's final answer.
var noSuchImage = regexp.MustCompile(`(?i)not found|manifest unknown|access denied|unauthorized|forbidden|no match for platform`)

func (s *sighting) starting() batch.Status {
	const haveIt = "create it in the pod's namespace, or correct the name"
	starting := batch.Status{State: batch.Queued, Text: "starting on " + s.pod.Spec.NodeName}
	for _, c := range s.pod.containers() {
		w := c.State.Waiting
		if w == nil {
			continue
		}
		switch w.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable":
			status := s.unfit(pullPatience, "cannot pull its image "+c.Image, sentence(w.Message)+"; correct kubernetes.image, or add pod.imagePullSecrets")
			if w.Reason == "ErrImageNeverPull" || w.Reason == "InvalidImageName" || noSuchImage.MatchString(w.Message) {
				status.State = batch.Hopeless
			}
			return status
		case "CreateContainerConfigError", "CreateContainerError":
			switch own := strings.Contains(w.Message, `"`+s.id+`"`); {
			case own && s.hasSecret:
				return starting
			case own:
				return batch.Status{State: batch.Stuck, Text: "was left without its Secret by a coordinator that died"}
			case strings.Contains(w.Message, "not found") || strings.Contains(w.Message, "couldn't find key"):
				return s.unfit(briefPatience, "lacks a Secret or a ConfigMap: "+w.Message, haveIt)
			}
			return s.unfit(briefPatience, "cannot have its container made: "+sentence(w.Message), "change kubernetes.pod")
		}
	}
	switch {
	case s.supplyErr != nil:
		patience := pullPatience
		if refused.MatchString(s.supplyErr.Error()) {
			patience = time.Nanosecond
		}
		return s.unfit(patience, "cannot be brought the program: "+s.supplyErr.Error(), "get the rights to create and get pods/exec, or put assay in the image and set kubernetes.program")
	case s.event.Reason == "FailedMount" && strings.HasSuffix(s.event.Message, "not found"):
		return s.unfit(briefPatience, "lacks a volume: "+s.event.Message, haveIt)
	case s.event.Reason == "FailedMount", s.event.Reason == "FailedAttachVolume", s.event.Reason == "FailedCreatePodSandBox":
		return s.unfit(s.patience, "cannot be set up on "+s.pod.Spec.NodeName+" ("+s.event.Reason+")", sentence(s.event.Message)+"; check kubernetes.mounts, and the node")
	}
	return starting
}

// sentence makes a message of the cluster's fit inside one of ours.
func sentence(message string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(message), " "), ".")
}
