package process

import "testing"

func TestReservedPortsAreNobodyElses(t *testing.T) {
	reserve := func() Ports {
		ports, err := ReservePorts("127.0.0.1")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(ports.Release)
		return ports
	}
	held, squatted := reserve(), reserve()
	squatter, err := listen("127.0.0.1", squatted.Side+13)
	if err != nil {
		t.Fatal(err)
	}
	defer squatter.Close()
	squatted.Release()
	// Going round once comes to both blocks again, as another process might at any time.
	for range blocks {
		ports := reserve()
		if ports.Release(); ports.Main == held.Main || ports.Main == squatted.Main {
			t.Fatalf("%d was given out, though %d is held and %d in use", ports.Main, held.Main, squatted.Main)
		}
	}
}
