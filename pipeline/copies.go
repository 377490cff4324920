package pipeline

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"assay/internal/eval"
	"assay/internal/row"
	"assay/internal/workload"
)

// A run keeps a copy of the rows that it used. Each copy has a hash of its content,
// which stays the same when the file is saved in another form.

func copyWorkload(d *row.Declaration, name string, w *workload.Workload) {
	summary := row.Workload{Workload: name, Rows: int64(len(w.Rows)), DroppedRows: int64(w.Dropped)}
	sum := sha256.New()
	var buffer []byte
	for _, r := range w.Rows {
		d.WorkloadRows = append(d.WorkloadRows, row.WorkloadRow{
			Workload: name, InputTokens: r.Input, OutputTokens: r.Output, AtNS: int64(r.At), Weight: float64(r.Weight), Clipped: r.Clipped,
		})
		if r.Clipped {
			summary.ClippedRows++
		}
		buffer = buffer[:0]
		for _, field := range []uint64{uint64(r.Input), uint64(r.Output), uint64(r.At), uint64(math.Float32bits(r.Weight))} {
			buffer = binary.LittleEndian.AppendUint64(buffer, field)
		}
		sum.Write(buffer)
	}
	summary.Content = fmt.Sprintf("%x", sum.Sum(nil))
	d.Workloads = append(d.Workloads, summary)
}

func restoreWorkload(d *row.Declaration, name string) *workload.Workload {
	w := &workload.Workload{}
	for _, summary := range d.Workloads {
		if summary.Workload == name {
			w.Dropped = int(summary.DroppedRows)
		}
	}
	for _, r := range d.WorkloadRows {
		if r.Workload == name && r.InputTokens > 0 && r.OutputTokens > 0 && r.Weight > 0 {
			w.Rows = append(w.Rows, workload.Row{
				Input: r.InputTokens, Output: r.OutputTokens, At: time.Duration(r.AtNS), Weight: float32(r.Weight), Clipped: r.Clipped,
			})
		}
	}
	if w.Rows == nil {
		return nil
	}
	return w
}

func copyItems(d *row.Declaration, name string, items []eval.Item) (content string) {
	sum := sha256.New()
	for _, item := range items {
		copied := row.Item{Eval: name, Item: int64(item.Index), Prompt: item.Prompt, Expected: item.Expected}
		if item.Messages != nil {
			messages, _ := json.Marshal(item.Messages)
			copied.Messages = string(messages)
		}
		d.Items = append(d.Items, copied)
		fmt.Fprintf(sum, "%q %q %q\n", copied.Prompt, copied.Messages, copied.Expected)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func restoreItems(d *row.Declaration, name string) []eval.Item {
	var items []eval.Item
	for _, copied := range d.Items {
		if copied.Eval == name {
			item := eval.Item{Index: int(copied.Item), Prompt: copied.Prompt, Expected: copied.Expected}
			_ = json.Unmarshal([]byte(copied.Messages), &item.Messages)
			items = append(items, item)
		}
	}
	return items
}
