//go:build linux && cgo

package gpu

import (
	"fmt"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

// throttling leaves out idleness and the clocks that an operator or a display asked for.
const throttling = nvml.ClocksEventReasonSwPowerCap | nvml.ClocksThrottleReasonHwSlowdown | nvml.ClocksEventReasonSwThermalSlowdown |
	nvml.ClocksThrottleReasonHwThermalSlowdown | nvml.ClocksThrottleReasonHwPowerBrakeSlowdown

// library is shared because loading it rewrites variables of its package, under the instance's lock.
var library = nvml.New()

type driver struct{ lib nvml.Interface }

// Open starts a session, which the caller must close.
func Open() (Driver, error) { return open(library) }

func open(lib nvml.Interface) (Driver, error) {
	switch status := lib.Init(); status {
	case nvml.SUCCESS:
		return driver{lib}, nil
	case nvml.ERROR_LIBRARY_NOT_FOUND, nvml.ERROR_DRIVER_NOT_LOADED:
		return nil, ErrNoDriver
	default:
		return nil, fmt.Errorf("NVML does not start: %w", status)
	}
}

func (d driver) Close() { _ = d.lib.Shutdown() }

func (d driver) Version() string {
	version, _ := d.lib.SystemGetDriverVersion()
	return version
}

func (d driver) Cards(indexes ...int) (cards []Card, err error) {
	count, status := d.lib.DeviceGetCount()
	if status != nvml.SUCCESS {
		return nil, fmt.Errorf("NVML does not count the cards: %w", status)
	}
	for index := range count {
		if indexes != nil && !slices.Contains(indexes, index) {
			continue
		}
		card := Card{Index: index, Values: map[string]float64{}}
		device, status := d.lib.DeviceGetHandleByIndex(index)
		if status == nvml.SUCCESS {
			card.Name, status = device.GetName()
		}
		if status != nvml.SUCCESS {
			err = fmt.Errorf("card %d: %w", index, status)
			continue
		}
		d.read(device, &card)
		cards = append(cards, card)
	}
	return cards, err
}

// has guards the calls that some drivers lack: calling a missing function ends the process.
func (d driver) has(function string) bool { return d.lib.Extensions().LookupSymbol(function) == nil }

func (d driver) read(device nvml.Device, card *Card) {
	card.UUID, _ = device.GetUUID()
	if d.has("nvmlDeviceGetMigMode") {
		mode, _, status := device.GetMigMode()
		card.Partitioned = status == nvml.SUCCESS && mode == nvml.DEVICE_MIG_ENABLE
	}
	set := func(metric string, value float64, status nvml.Return) {
		if status == nvml.SUCCESS {
			card.Values[metric] = value
		}
	}
	if d.has("nvmlDeviceGetTotalEnergyConsumption") {
		millijoules, status := device.GetTotalEnergyConsumption()
		set("gpu_energy_j", float64(millijoules)/1000, status)
	}
	milliwatts, status := device.GetPowerUsage()
	set("gpu_power_w", float64(milliwatts)/1000, status)
	percent, status := device.GetUtilizationRates()
	set("gpu_utilization", float64(percent.Gpu)/100, status)
	set("gpu_memory_controller", float64(percent.Memory)/100, status)
	// What the driver reserves counts as used, since the server cannot have it.
	memory, status := device.GetMemoryInfo()
	set(MemoryUsed, float64(memory.Total-memory.Free), status)
	set(MemoryTotal, float64(memory.Total), status)
	reasons, status := d.clockReasons(device)
	set("gpu_throttled", float64(min(reasons&throttling, 1)), status)

	if processes, status := device.GetComputeRunningProcesses(); status == nvml.SUCCESS {
		card.PIDs = []int32{}
		for _, p := range processes {
			card.PIDs = append(card.PIDs, int32(p.Pid))
		}
	}
}

func (d driver) clockReasons(device nvml.Device) (uint64, nvml.Return) {
	switch {
	case d.has("nvmlDeviceGetCurrentClocksEventReasons"):
		return device.GetCurrentClocksEventReasons()
	case d.has("nvmlDeviceGetCurrentClocksThrottleReasons"):
		return device.GetCurrentClocksThrottleReasons()
	}
	return 0, nvml.ERROR_FUNCTION_NOT_FOUND
}
