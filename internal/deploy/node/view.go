package node

import (
	"errors"
	"os"

	"assay/internal/deploy/telemetry/gpu"
	"assay/internal/lib/host"
)

// View is a machine as a process on it sees it.
type View struct {
	Host host.Inventory
	// Pool and Order are the process's gpu.VisibleVariable, which is nil if unset, and its gpu.OrderVariable.
	Pool                         *string
	Order                        string
	UnderSlurm, SeesAllProcesses bool
	GPUs                         GPUs
	// PIDs are the processes of an agent's server.
	PIDs []int32
}

// GPUs are a machine's cards at one moment. The zero value is a machine with no driver.
type GPUs struct {
	Driver string
	Cards  []gpu.Card
	// Whole means that the driver answered, and listed every card. Problem is why it did not, where there is one.
	Whole   bool
	Problem string
}

// Here is this machine. Reading its cards wakes them.
func Here(readCards bool) View {
	v := View{Host: host.Read(), Order: os.Getenv(gpu.OrderVariable), UnderSlurm: os.Getenv("SLURM_JOB_ID") != "", SeesAllProcesses: host.SeesAllProcesses()}
	if pool, set := os.LookupEnv(gpu.VisibleVariable); set {
		v.Pool = &pool
	}
	if !readCards {
		return v
	}
	driver, err := gpu.Open()
	if err == nil {
		defer driver.Close()
		v.GPUs.Driver = driver.Version()
		v.GPUs.Cards, err = driver.Cards()
	}
	if v.GPUs.Whole = err == nil; err != nil && !errors.Is(err, gpu.ErrNoDriver) {
		v.GPUs.Problem = err.Error()
	}
	return v
}
