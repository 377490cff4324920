package workload

// Kinds are what a workload's requests carry beside their rows' lengths or text.
type Kinds struct {
	adapters []adapter
	corpus   *corpus // nil for random words
}
