package slurm

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"assay/internal/lib/words"
	"assay/internal/row"
)

// A controller that is slow to answer must not hold up a node that is paid for.
const factsPatience = 20 * time.Second

// Facts implements batch.Scheduler. A partition's OverSubscribe setting outranks a job's --exclusive,
// so a job may have neighbours that bend its timings.
func (c Cluster) Facts(ctx context.Context) (facts []row.Fact) {
	note := func(name, observed string) { facts = append(facts, row.Fact{Fact: name, Observed: observed}) }
	here, partition := c.Here(), os.Getenv("SLURM_JOB_PARTITION")
	// A job of several nodes is where all of them are.
	if count := os.Getenv("SLURM_JOB_NUM_NODES"); count != "" && count != "1" {
		here.Node = os.Getenv("SLURM_JOB_NODELIST")
	}
	note("slurm_job", here.ID)
	note("slurm_node", here.Node)
	if partition == "" || here.Node == "" {
		return facts
	}
	ctx, cancel := context.WithTimeout(ctx, factsPatience)
	defer cancel()
	settings, settingErr := call(ctx, "", nil, "sinfo", "--noheader", "--partition="+partition, "--format=%h")
	jobs, jobsErr := call(ctx, "", nil, "squeue", "--noheader", "--all", "--states=running", "--nodelist="+here.Node, "--format=%A")
	setting, _, _ := strings.Cut(strings.TrimSpace(settings), "\n")
	others := slices.DeleteFunc(strings.Fields(jobs), func(id string) bool { return id == here.ID })
	note("slurm_oversubscribe", setting)
	if jobsErr == nil {
		note("slurm_other_jobs", strconv.Itoa(len(others)))
	}
	switch err := cmp.Or(settingErr, jobsErr); {
	case len(others) > 0:
		note("caveat_shared_node", fmt.Sprintf("node %s also ran %s, which can slow the server and the client", here.Node, words.Plural(len(others), "other job")))
	case strings.HasPrefix(setting, "FORCE"):
		note("caveat_shared_node", fmt.Sprintf("partition %s has OverSubscribe=%s, so other jobs may share the node even though this one is exclusive; use another partition", partition, setting))
	case err != nil:
		note("caveat_shared_node", "Slurm did not say whether other jobs share the node: "+err.Error())
	}
	return facts
}
