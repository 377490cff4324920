package host

import (
	"testing"
	"testing/fstest"
)

func TestKillsAreCountedInOurOwnGroup(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"version 2": {
			"proc/self/cgroup": "0::/job\n", "sys/fs/cgroup/memory.events": "oom_kill 9\n",
			"sys/fs/cgroup/job/memory.events": "max 40\noom 3\noom_kill 2\noom_group_kill 0\n",
		},
		"version 1, in a container": {
			"proc/self/cgroup":                        "5:cpu:/pods/p\n4:memory:/pods/p\n",
			"sys/fs/cgroup/memory/memory.oom_control": "oom_kill_disable 0\nunder_oom 0\noom_kill 2\n",
		},
	} {
		root := fstest.MapFS{}
		for path, text := range files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := killedIn(root); got != 2 {
			t.Errorf("%s: got %d, want 2", name, got)
		}
	}
}
