package host

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// killCounters are the files that count a control group's kills, by its controller.
var killCounters = map[string]string{"": "memory.events", "memory": "memory.oom_control"}

// KilledForMemory counts the processes of our control group that the kernel has killed for lack of memory. It is 0 if that is unknown.
func KilledForMemory() int { return killedIn(os.DirFS("/")) }

func killedIn(root fs.FS) (kills int) {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.SplitSeq(string(groups), "\n") {
		fields := strings.SplitN(line, ":", 3)
		for _, h := range hierarchies {
			if len(fields) < 3 || !slices.Contains(strings.Split(fields[1], ","), h.controller) {
				continue
			}
			// A container may be shown its own group at the top, under the name that it has outside.
			for _, dir := range []string{path.Join(h.mount, fields[2]), h.mount} {
				text, _ := fs.ReadFile(root, path.Join(dir, killCounters[h.controller]))
				words := strings.Fields(string(text))
				if i := slices.Index(words, "oom_kill"); i >= 0 && i+1 < len(words) {
					n, _ := strconv.Atoi(words[i+1])
					kills = max(kills, n)
					break
				}
			}
		}
	}
	return kills
}
