package host

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/shirou/gopsutil/v4/mem"
)

// Memory is what this process and its children may use, in bytes. A container
// or a Slurm job runs out at its control group's limit, whatever the machine has left.
func Memory() (available, total uint64, err error) {
	machine, err := mem.VirtualMemory()
	if err != nil {
		return 0, 0, err
	}
	available, total = withinGroups(os.DirFS("/"), machine.Available, machine.Total)
	return available, total, nil
}

// The two versions of control groups name the same things differently.
var hierarchies = []struct{ controller, mount, limit, usage, reclaimable string }{
	{"", "sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"},
	{"memory", "sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"},
}

func withinGroups(root fs.FS, available, total uint64) (uint64, uint64) {
	read := func(name ...string) string {
		text, _ := fs.ReadFile(root, path.Join(name...))
		return strings.TrimSpace(string(text))
	}
	for line := range strings.SplitSeq(read("proc/self/cgroup"), "\n") {
		fields := strings.SplitN(line, ":", 3)
		for _, h := range hierarchies {
			if len(fields) < 3 || !slices.Contains(strings.Split(fields[1], ","), h.controller) {
				continue
			}
			for dir := path.Join(h.mount, fields[2]); strings.HasPrefix(dir, h.mount); dir = path.Dir(dir) {
				limit, err := strconv.ParseUint(read(dir, h.limit), 10, 64)
				if err != nil || limit >= total {
					continue
				}
				used, _ := strconv.ParseUint(read(dir, h.usage), 10, 64)
				stat := strings.Fields(read(dir, "memory.stat"))
				if i := slices.Index(stat, h.reclaimable); i >= 0 && i+1 < len(stat) {
					cache, _ := strconv.ParseUint(stat[i+1], 10, 64)
					used -= min(cache, used)
				}
				available, total = min(available, limit-min(used, limit)), limit
			}
		}
	}
	return available, total
}
