//go:build linux && cgo

package gpu

import (
	"errors"
	"testing"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock/dgxh100"
	"github.com/NVIDIA/go-nvml/pkg/nvml/mock/server"
	"github.com/google/go-cmp/cmp"
)

// busyH100s is go-nvml's mock of eight H100s, with the readings that it lacks.
func busyH100s() (*server.Server, func(int) *server.Device) {
	s := dgxh100.New()
	device := func(i int) *server.Device { return s.Devices[i].(*server.Device) }
	for i := range s.Devices {
		d := device(i)
		d.MemoryInfo.Free = 20 << 30
		d.GetTotalEnergyConsumptionFunc = func() (uint64, nvml.Return) { return 1_234_500, nvml.SUCCESS }
		d.GetPowerUsageFunc = func() (uint32, nvml.Return) { return 650_250, nvml.SUCCESS }
		d.GetUtilizationRatesFunc = func() (nvml.Utilization, nvml.Return) { return nvml.Utilization{Gpu: 97, Memory: 50}, nvml.SUCCESS }
		d.GetCurrentClocksEventReasonsFunc = func() (uint64, nvml.Return) { return 0, nvml.SUCCESS }
		d.GetComputeRunningProcessesFunc = func() ([]nvml.ProcessInfo, nvml.Return) { return []nvml.ProcessInfo{{Pid: 41}}, nvml.SUCCESS }
	}
	return s, device
}

func only(t *testing.T, lib nvml.Interface, index int) Card {
	t.Helper()
	cards, err := driver{lib}.Cards(index)
	if err != nil || len(cards) != 1 {
		t.Fatalf("got %v, %v", cards, err)
	}
	return cards[0]
}

func TestUnits(t *testing.T) {
	s, device := busyH100s()
	want := Card{Index: 3, UUID: device(3).UUID, Name: "NVIDIA H100 80GB HBM3", PIDs: []int32{41}, Values: map[string]float64{
		"gpu_energy_j": 1234.5, "gpu_power_w": 650.25, "gpu_utilization": 0.97, "gpu_memory_controller": 0.5,
		MemoryUsed: 60 << 30, MemoryTotal: 80 << 30, "gpu_throttled": 0,
	}}
	if diff := cmp.Diff(want, only(t, s, 3)); diff != "" {
		t.Error(diff)
	}
}

// The bits are nvml.h's: idle, application clocks, power cap, slowdown, sync boost, two thermal ones, power brake, display.
func TestThrottling(t *testing.T) {
	s, device := busyH100s()
	for bits, want := range map[uint64]float64{0x1: 0, 0x2: 0, 0x4: 1, 0x8: 1, 0x10: 0, 0x20: 1, 0x40: 1, 0x80: 1, 0x100: 0, 0x65: 1} {
		device(0).GetCurrentClocksEventReasonsFunc = func() (uint64, nvml.Return) { return bits, nvml.SUCCESS }
		if got := only(t, s, 0).Values["gpu_throttled"]; got != want {
			t.Errorf("%#x: throttled is %v", bits, got)
		}
	}
}

func TestWhatACardDoesNotSayIsLeftOut(t *testing.T) {
	s, device := busyH100s()
	d := device(0)
	d.MigMode = nvml.DEVICE_MIG_ENABLE
	d.GetUtilizationRatesFunc = func() (nvml.Utilization, nvml.Return) { return nvml.Utilization{}, nvml.ERROR_NOT_SUPPORTED }
	d.GetComputeRunningProcessesFunc = func() ([]nvml.ProcessInfo, nvml.Return) { return nil, nvml.ERROR_NO_PERMISSION }
	card := only(t, s, 0)
	if _, has := card.Values["gpu_utilization"]; has || card.PIDs != nil || !card.Partitioned {
		t.Errorf("got %+v", card)
	}

	device(1).GetNameFunc = func() (string, nvml.Return) { return "", nvml.ERROR_GPU_IS_LOST }
	if cards, err := (driver{s}).Cards(); len(cards) != 7 || !errors.Is(err, nvml.ERROR_GPU_IS_LOST) {
		t.Errorf("got %d cards and %v", len(cards), err)
	}
}

func TestNoDriver(t *testing.T) {
	if _, err := open(nvml.New(nvml.WithLibraryPath(t.TempDir() + "/absent.so"))); !errors.Is(err, ErrNoDriver) {
		t.Errorf("no library: %v", err)
	}
	s, _ := busyH100s()
	s.InitFunc = func() nvml.Return { return nvml.ERROR_LIB_RM_VERSION_MISMATCH }
	if _, err := open(s); err == nil || errors.Is(err, ErrNoDriver) {
		t.Errorf("a broken driver: %v", err)
	}
}
