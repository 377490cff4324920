// Package host says what this machine is.
package host

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"sync"
	"syscall"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
)

// NodeVariable names the machine to a process in a pod, whose own host name is new each time.
const NodeVariable = "ASSAY_NODE"

// Inventory leaves empty what could not be read.
type Inventory struct {
	Name, CPU, Memory, Instance string
}

// Read asks the machine only the first time.
var Read = sync.OnceValue(func() Inventory {
	var inv Inventory
	if inv.Name = os.Getenv(NodeVariable); inv.Name == "" {
		inv.Name, _ = os.Hostname()
	}
	if cpus, err := cpu.Info(); err == nil && len(cpus) > 0 {
		inv.CPU = fmt.Sprintf("%d × %s", runtime.NumCPU(), cpus[0].ModelName)
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		inv.Memory = fmt.Sprintf("%.0f GiB", float64(memory.Total)/(1<<30))
	}
	// EC2 writes the instance type into the firmware tables, so no metadata service need be asked.
	if dmi("sys_vendor") == "Amazon EC2" {
		inv.Instance = dmi("product_name")
	}
	return inv
})

func dmi(field string) string {
	text, _ := os.ReadFile("/sys/devices/virtual/dmi/id/" + field)
	return strings.TrimSpace(string(text))
}

// OpenFiles is how many files and sockets this process may have open; 0 if that is unknown.
func OpenFiles() uint64 {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return limit.Cur
}

// SeesAllProcesses reports whether this process is in Linux's first PID namespace, whose number is fixed.
func SeesAllProcesses() bool {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return namespace == "pid:[4026531836]"
}
