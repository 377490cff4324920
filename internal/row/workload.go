package row

// Workload sums up one workload.
type Workload struct {
	Workload    string `col:"workload"`
	Content     string `col:"content"`
	Rows        int64  `col:"rows"`
	ClippedRows int64  `col:"clipped_rows"`
	DroppedRows int64  `col:"dropped_rows"`
}

// WorkloadRow is one row of a workload, as it was used.
type WorkloadRow struct {
	Workload     string  `col:"workload"`
	InputTokens  int32   `col:"input_tokens"`
	OutputTokens int32   `col:"output_tokens"`
	AtNS         int64   `col:"at_ns"`
	Weight       float64 `col:"weight"`
	Clipped      bool    `col:"clipped"`
}
