package process

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"syscall"
)

// liveMembers lists the processes in any of the groups, other than zombies.
func liveMembers(groups []int) ([]int, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var live []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if id, err := syscall.Getpgid(pid); err == nil && slices.Contains(groups, id) && alive(pid) {
			live = append(live, pid)
		}
	}
	return live, nil
}

// alive does not ask gopsutil, which also reads the command line of a process with a long name.
// That read can block for as long as the process is stuck in a driver.
func alive(pid int) bool {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return false
	}
	// Fields are counted from the end of the command's name, which may hold anything.
	const state, threads = 0, 17
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= threads {
		return false
	}
	// A process reads as a zombie once its first thread ends, though the others
	// may still hold its port and its memory.
	n, _ := strconv.Atoi(string(fields[threads]))
	return !bytes.ContainsAny(fields[state], "ZX") || n > 1
}
