package host

import (
	"testing"
	"testing/fstest"
)

func TestControlGroupsLimitMemory(t *testing.T) {
	for name, c := range map[string]struct {
		files            map[string]string
		available, total uint64
	}{
		"none":     {nil, 900, 1000},
		"no limit": {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, 900, 1000},
		"a limit on the job above our step": {map[string]string{
			"proc/self/cgroup": "0::/job/step\n", "sys/fs/cgroup/job/step/memory.max": "max\n", "sys/fs/cgroup/job/memory.max": "400\n",
			"sys/fs/cgroup/job/memory.current": "350\n", "sys/fs/cgroup/job/memory.stat": "anon 300\ninactive_file 50\n",
		}, 100, 400},
		"version 1 in a container": {map[string]string{
			"proc/self/cgroup":                           "5:cpu,cpuacct:/docker/a\n4:memory:/docker/a\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "500\n", "sys/fs/cgroup/memory/memory.usage_in_bytes": "200\n",
		}, 300, 500},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if available, total := withinGroups(root, 900, 1000); available != c.available || total != c.total {
			t.Errorf("%s: %d of %d, want %d of %d", name, available, total, c.available, c.total)
		}
	}
}
