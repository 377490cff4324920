package kubernetes

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"sync"
	"time"
)

// A server's image has no assay. So the pod first runs a shell in that image, which waits until we have copied our own
// program into a folder of the pod's. That needs no registry, no shared volume and no route from the pod to this machine.
const (
	receiverContainer = "receive-assay"
	programFolder     = "/.assay"
	suppliedProgram   = programFolder + "/assay"

	supplyPatience = 10 * time.Minute
	// exitUnsupplied is the status of a receiver that gave up, so that it does not hold cards for a coordinator that is gone.
	exitUnsupplied = 75

	// The scripts take the program's path and a number: the seconds to wait, or the program's size.
	awaitScript   = `trap 'exit 1' TERM; n=$2; until [ -e "$1" ]; do [ $((n -= 1)) -gt 0 ] || exit 75; sleep 1; done`
	receiveScript = `cat >"$1.$$" && [ "$(wc -c <"$1.$$")" -eq "$2" ] && chmod 755 "$1.$$" && mv "$1.$$" "$1" || { rm -f "$1.$$"; exit 1; }`
)

func receiverCommand() []string {
	return []string{"sh", "-c", awaitScript, "sh", suppliedProgram, fmt.Sprint((supplyPatience + 5*time.Minute).Seconds())}
}

// supply copies the program to each pod whose receiver is waiting.
func (c *Cluster) supply(ctx context.Context, seen map[string]*sighting) {
	var copying sync.WaitGroup
	for _, s := range seen {
		if s.pod == nil || s.deleted || s.pod.Metadata.DeletionTimestamp != nil || s.supplied[s.pod.Metadata.UID] ||
			s.pod.container(receiverContainer).State.Running == nil {
			continue
		}
		copying.Go(func() {
			s.supplyErr = c.copyProgram(ctx, s.at, s.pod.Metadata.Name)
			s.supplied[s.pod.Metadata.UID] = s.supplyErr == nil
		})
	}
	copying.Wait()
}

func (c *Cluster) copyProgram(ctx context.Context, at place, pod string) error {
	program, err := os.Open(c.program)
	if err != nil {
		return err
	}
	defer program.Close()
	info, err := program.Stat()
	if err == nil {
		_, err = at.kubectl(ctx, supplyPatience, program, "exec", "--stdin", "--container="+receiverContainer, pod, "--",
			"sh", "-c", receiveScript, "sh", suppliedProgram, strconv.FormatInt(info.Size(), 10))
	}
	return err
}
