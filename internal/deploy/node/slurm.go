// Package node runs a server on another node of our Slurm job. srun starts an agent there, which is this same
// program: it launches and watches the server as we would here, and is asked over its standard input and output.
package node

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// Node is one machine of the job.
type Node struct {
	Name string
	// Address is where the other nodes reach it.
	Address string
}

// Allocation lists the job's nodes, in order.
func Allocation(ctx context.Context) ([]Node, error) {
	list := os.Getenv("SLURM_JOB_NODELIST")
	if list == "" {
		return nil, errors.New("the hardware has several nodes, but this is no Slurm job")
	}
	sinfo := exec.CommandContext(ctx, "sinfo", "--noheader", "--all", "--Node", "--nodes="+list, "--format=%N %o")
	sinfo.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "SINFO_") })
	var complaints strings.Builder
	sinfo.Stderr = &complaints
	out, err := sinfo.Output()
	if err != nil {
		return nil, fmt.Errorf("sinfo does not list the job's nodes (%w): %s", err, strings.TrimSpace(complaints.String()))
	}
	var nodes []Node
	for line := range strings.Lines(string(out)) {
		name, host, _ := strings.Cut(strings.TrimSpace(line), " ")
		// A node is listed once for each of its partitions.
		if slices.ContainsFunc(nodes, func(n Node) bool { return n.Name == name }) {
			continue
		}
		address, err := resolve(ctx, host)
		if err != nil {
			return nil, fmt.Errorf("node %s has no address: %w", name, err)
		}
		nodes = append(nodes, Node{name, address})
	}
	return nodes, nil
}

// resolve prefers IPv4, and avoids loopback, which many machines give for their own name.
func resolve(ctx context.Context, host string) (string, error) {
	addresses, err := net.DefaultResolver.LookupIP(ctx, "ip", host)
	if err != nil {
		return "", err
	}
	rank := func(ip net.IP) (n int) {
		if !ip.IsGlobalUnicast() {
			n = 2
		}
		if ip.To4() == nil {
			n++
		}
		return n
	}
	return slices.MinFunc(addresses, func(a, b net.IP) int { return rank(a) - rank(b) }).String(), nil
}

// step runs a command on the node. It sees all that the job has there, since we share that out ourselves.
func (n Node) step(name string, command ...string) []string {
	return append([]string{
		"srun", "--nodes=1", "--ntasks=1", "--nodelist=" + n.Name, "--job-name=" + name,
		"--overlap", "--whole", "--cpu-bind=none", "--mpi=none", "--export=ALL",
	}, command...)
}
