package process

import "golang.org/x/sys/unix"

// zombie is SZOMB in <sys/proc.h>.
const zombie = 5

// liveMembers lists the processes in any of the groups, other than zombies.
func liveMembers(groups []int) ([]int, error) {
	var live []int
	for _, id := range groups {
		members, err := unix.SysctlKinfoProcSlice("kern.proc.pgrp", id)
		if err != nil {
			return nil, err
		}
		for _, m := range members {
			if m.Proc.P_stat != zombie {
				live = append(live, int(m.Proc.P_pid))
			}
		}
	}
	return live, nil
}
