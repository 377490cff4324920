package row

// Workload sums up one workload.
type Workload struct {
	Workload    string `col:"workload"`
	Content     string `col:"content"`
	Rows        int64  `col:"rows"`
	ClippedRows int64  `col:"clipped_rows"`
	DroppedRows int64  `col:"dropped_rows"`
	Timed       bool   `col:"timed"`
	UnitAssumed bool   `col:"unit_assumed"`
	BlockTokens int64  `col:"block_tokens,omitzero"`
}

// WorkloadRow is one row of a workload, as it was used. Of real prompts it is one turn: Messages
// then holds what the turn adds, as JSON, OutputTokens is only a cap, and there is no InputTokens.
type WorkloadRow struct {
	Workload     string  `col:"workload"`
	InputTokens  int32   `col:"input_tokens,omitzero"`
	OutputTokens int32   `col:"output_tokens"`
	AtNS         int64   `col:"at_ns"`
	Weight       float64 `col:"weight"`
	Clipped      bool    `col:"clipped"`
	Blocks       []int32 `col:"blocks"`
	Turn         int32   `col:"turn,omitzero"`
	Messages     string  `col:"messages,omitzero"`
}

// Stream passes rows that may be too many to hold, and stops at the first error. A row is valid
// only during its call. A nil Stream has no rows.
type Stream[T any] func(use func(*T) error) error

// Each runs the stream.
func (s Stream[T]) Each(use func(*T) error) error {
	if s == nil {
		return nil
	}
	return s(use)
}
