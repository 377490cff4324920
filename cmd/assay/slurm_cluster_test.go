package main

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"assay/internal/lib/testenv"
)

// testCluster is a controller and the nodes n1 and n2 on loopback, with a key and a folder of their own and no accounting.
type testCluster struct {
	*testing.T
	dir     string
	env     []string
	wrap    []string
	daemons map[string]*exec.Cmd
}

// The timeouts are long, so that a busy machine fails no node. A credential's life is also how long a requeued job waits.
const slurmConf = `ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={port0}
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={dir}/munge.socket,cred_expire=60
StateSaveLocation={dir}/state
SlurmdSpoolDir={dir}/%n
SlurmctldPidFile={dir}/slurmctld.pid
SlurmdPidFile={dir}/%n.pid
SlurmctldLogFile={dir}/slurmctld.log
SlurmdLogFile={dir}/%n.log
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MessageTimeout=20
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 Port={port1} CPUs=2 Features=small
NodeName=n2 NodeHostname={host} NodeAddr=127.0.0.1 Port={port2} CPUs=2 Features=large
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
PartitionName=all Nodes=n1,n2 Default=YES
PartitionName=crowded Nodes=n1 OverSubscribe=FORCE:2
PartitionName=urgent Nodes=n1,n2 PriorityTier=2
`

func startCluster(t *testing.T) *testCluster {
	daemons := testenv.Need(t, "ASSAY_SLURM", "the folder of slurmctld, slurmd and munged")
	host, _ := os.Hostname()
	// NoInAddrAny binds each daemon to the address of the host's name. Where that is not loopback, they get a name of their own.
	var wrap []string
	if addresses, _ := net.LookupIP(host); len(addresses) == 0 || slices.ContainsFunc(addresses, func(ip net.IP) bool { return !ip.IsLoopback() }) {
		wrap = []string{"unshare", "--uts", "sh", "-c", `hostname localhost && exec "$@"`, "sh"}
		if exec.Command(wrap[0], append(wrap[1:], "true")...).Run() != nil {
			testenv.Lack(t, "the cluster would not stay on loopback, since %s resolves to %v", host, addresses)
		}
		host = "localhost"
	}
	// The test's own folder is too long for a socket's name.
	dir, err := os.MkdirTemp("", "slurm")
	me, userErr := user.Current()
	if err != nil || userErr != nil {
		t.Fatal(err, userErr)
	}
	c := &testCluster{T: t, dir: dir, wrap: wrap, daemons: map[string]*exec.Cmd{}}
	c.env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "SLURM") || strings.HasPrefix(entry, "SBATCH_") || strings.HasPrefix(entry, "SQUEUE_")
	}), "SLURM_CONF="+dir+"/slurm.conf")
	t.Cleanup(c.stop)

	fill := []string{"{dir}", dir, "{host}", strings.Split(host, ".")[0], "{user}", me.Username}
	var listeners []net.Listener
	for i := range 3 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		listeners, fill = append(listeners, l), append(fill, fmt.Sprintf("{port%d}", i), fmt.Sprint(l.Addr().(*net.TCPAddr).Port))
	}
	c.write(filepath.Join(dir, "slurm.conf"), strings.NewReplacer(fill...).Replace(slurmConf))
	c.write(filepath.Join(dir, "munge.key"), rand.Text()+rand.Text())
	c.launch("munged", filepath.Join(daemons, "munged"), "--foreground", "--force", "--socket="+dir+"/munge.socket", "--key-file="+dir+"/munge.key",
		"--pid-file="+dir+"/munge.pid", "--seed-file="+dir+"/munge.seed", "--origin=127.0.0.1")
	c.await("munged", func() bool { _, err := os.Stat(dir + "/munge.socket"); return err == nil })
	for _, l := range listeners {
		_ = l.Close()
	}
	c.launch("slurmctld", filepath.Join(daemons, "slurmctld"), "-D")
	for _, node := range []string{"n1", "n2"} {
		c.launch(node, filepath.Join(daemons, "slurmd"), "-D", "-N", node)
	}
	c.await("two idle nodes", func() bool { return c.slurm("sinfo", "--noheader", "--format=%D %T") == "2 idle" })
	return c
}

func (c *testCluster) write(path, text string) {
	c.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		c.Fatal(err)
	}
}

func (c *testCluster) launch(name string, command ...string) {
	command = slices.Concat(c.wrap, command)
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Dir = c.env, c.dir
	if err := cmd.Start(); err != nil {
		c.Fatal(err)
	}
	c.daemons[name] = cmd
}

func (c *testCluster) kill(daemon string) {
	_, _ = c.daemons[daemon].Process.Kill(), c.daemons[daemon].Wait()
	delete(c.daemons, daemon)
}

// slurm returns what one of Slurm's commands printed, its complaints too.
func (c *testCluster) slurm(program string, args ...string) string {
	cmd := exec.Command(program, args...)
	cmd.Env = c.env
	out, _ := cmd.CombinedOutput()
	return strings.TrimSpace(string(out))
}

// queue lists a field of every job that was ever submitted, by id.
func (c *testCluster) queue(field string) []string {
	return strings.Fields(c.slurm("squeue", "--noheader", "--states=all", "--sort=i", "--format="+field))
}

func (c *testCluster) await(what string, holds func() bool) {
	c.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("gave up waiting for %s", what)
		}
	}
}

// jobProcesses are what the cluster has started for jobs on a node, or on any: each has our configuration
// in its environment. Their parents outside that set are the nodes' slurmstepd, and come first.
func (c *testCluster) jobProcesses(node string) (found []*process.Process) {
	all, _ := process.Processes()
	for _, p := range all {
		env, _ := p.Environ()
		if slices.Contains(env, "SLURM_CONF="+c.dir+"/slurm.conf") && slices.ContainsFunc(env, func(v string) bool { return strings.HasPrefix(v, "SLURMD_NODENAME="+node) }) {
			if parent, err := p.Parent(); err == nil {
				if name, _ := parent.Name(); name == "slurmstepd" {
					found = slices.Insert(found, 0, parent)
				}
			}
			found = append(found, p)
		}
	}
	return found
}

func isStopped(p *process.Process) bool {
	status, _ := p.Status()
	return slices.Contains(status, process.Stop)
}

func (c *testCluster) stop() {
	for _, p := range c.jobProcesses("") {
		_ = p.Kill()
	}
	for name := range c.daemons {
		c.kill(name)
	}
	if c.Failed() {
		logs, _ := filepath.Glob(c.dir + "/*.log")
		for _, path := range logs {
			text, _ := os.ReadFile(path)
			c.Logf("%s:\n%s", path, text[max(0, len(text)-800):])
		}
	}
	_ = os.RemoveAll(c.dir)
}
