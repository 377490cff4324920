package inputs

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"time"

	"assay/internal/quality"
	"assay/internal/row"
	"assay/internal/traffic/workload"
)

// A run keeps a copy of the rows that it used. Each copy has a hash of its content,
// which stays the same when the file is saved in another form.

// CopyWorkload adds a workload and its rows to a declaration.
func CopyWorkload(d *row.Declaration, name string, w *workload.Workload, keepsPrefixes bool) {
	summary := row.Workload{
		Workload: name, Content: w.Content(), Rows: int64(len(w.Rows)), DroppedRows: int64(w.Dropped),
		Timed: w.Timed, UnitAssumed: w.UnitAssumed, BlockTokens: int64(w.BlockTokens), Text: w.Text(), Notes: w.Notes,
	}
	if turns := w.MeanTurns(); turns > 1 || w.Sessions != nil {
		summary.RequestsPerSession, summary.RecordedSessions = turns, w.Sessions != nil
	}
	if share, known := w.BestCachedShare(); known && keepsPrefixes {
		summary.BestCachedShare = new(math.Round(share*1e9) / 1e9)
	}
	switch {
	case w.UsesReplies() && w.Sessions != nil:
		summary.History = "added"
	case w.Sessions != nil:
		summary.History = "whole"
	}
	for _, r := range w.Rows {
		if r.Clipped {
			summary.ClippedRows++
		}
	}
	d.Workloads = append(d.Workloads, summary)
	earlier := d.WorkloadRows
	d.WorkloadRows = func(use func(*row.WorkloadRow) error) error {
		if err := earlier.Each(use); err != nil {
			return err
		}
		return eachCopy(name, w, use)
	}
}

func eachCopy(name string, w *workload.Workload, use func(*row.WorkloadRow) error) (err error) {
	var copied row.WorkloadRow
	for i := 0; i < len(w.Rows) && err == nil; i++ {
		r := w.Rows[i]
		copied = row.WorkloadRow{
			Workload: name, InputTokens: r.Input, OutputTokens: r.Output, AtNS: int64(r.At), Weight: float64(r.Weight), Clipped: r.Clipped,
		}
		if w.Blocks != nil {
			copied.Blocks = w.Blocks[i]
		}
		switch {
		case w.Scripts != nil:
		case w.Sessions != nil:
			for n, call := range w.Sessions[i].Calls {
				copyCall(&copied, call, true)
				copied.Turn = int32(n + 1)
				err = cmp.Or(err, use(&copied))
			}
			continue
		default:
			err = use(&copied)
			continue
		}
		for n, turn := range w.Scripts[i] {
			if w.Sessions != nil {
				copyCall(&copied, w.Sessions[i].Calls[n], false)
			}
			messages, _ := json.Marshal(turn.Messages)
			copied.InputTokens, copied.OutputTokens, copied.Turn, copied.Messages = 0, turn.Cap, int32(n+1), string(messages)
			if copied.Settings = ""; turn.Settings != nil {
				settings, _ := json.Marshal(turn.Settings)
				copied.Settings = string(settings)
			}
			err = cmp.Or(err, use(&copied))
		}
	}
	return err
}

// mostReserved bounds the memory that an archive's own count of its rows can claim.
const mostReserved = 20_000_000

// restoreWorkload returns nil if the run keeps no rows of that workload. Only rows for embeddings may have no output.
func restoreWorkload(d *row.Declaration, name string, embeds bool) (*workload.Workload, error) {
	w, sessions := &workload.Workload{}, false
	for _, summary := range d.Workloads {
		if summary.Workload == name {
			w.Dropped, w.Timed, w.UnitAssumed = int(summary.DroppedRows), summary.Timed, summary.UnitAssumed
			w.BlockTokens, w.Notes = int(max(0, summary.BlockTokens)), summary.Notes
			sessions, w.WholeTurns = summary.RecordedSessions, summary.History == "whole"
			w.Reserve(int(min(max(0, summary.Rows), mostReserved)))
		}
	}
	err := d.WorkloadRows.Each(func(r *row.WorkloadRow) error {
		if r.Workload != name {
			return nil
		}
		var turn workload.Turn
		hasText := json.Unmarshal([]byte(r.Messages), &turn.Messages) == nil && len(turn.Messages) > 0
		if r.OutputTokens < 0 || r.OutputTokens == 0 && !embeds || r.Settings != "" && json.Unmarshal([]byte(r.Settings), &turn.Settings) != nil ||
			!(r.Weight > 0) || !hasText && r.InputTokens <= 0 || len(w.Rows) > 0 && hasText != (w.Scripts != nil) {
			return fmt.Errorf("the copy of workload %q is damaged", name)
		}
		last, later := len(w.Rows)-1, r.Turn > 1 && len(w.Rows) > 0 && (hasText || sessions)
		if turn.Cap = r.OutputTokens; later && hasText {
			w.Scripts[last] = append(w.Scripts[last], turn)
		} else if hasText {
			w.Scripts = append(w.Scripts, workload.Script{turn})
		}
		switch {
		case later && sessions:
			w.Sessions[last].Calls = append(w.Sessions[last].Calls, restoreCall(r))
		case sessions:
			w.Sessions = append(w.Sessions, workload.Session{Name: fmt.Sprint("session ", last+2), Calls: []workload.Call{restoreCall(r)}})
		case !later:
			w.SetBlocks(len(w.Rows), r.Blocks)
		}
		if later {
			return nil
		}
		w.Rows = append(w.Rows, workload.Row{
			Input: r.InputTokens, Output: r.OutputTokens, At: time.Duration(r.AtNS), Weight: float32(r.Weight), Clipped: r.Clipped,
		})
		return nil
	})
	w.WholeTurns = w.WholeTurns && w.Scripts != nil
	for _, s := range w.Sessions {
		if damage := s.Check(); damage != nil {
			return nil, fmt.Errorf("the copy of workload %q is damaged: %w", name, damage)
		}
	}
	if err != nil || len(w.Rows) == 0 {
		return nil, err
	}
	return w, nil
}

func copyItems(d *row.Declaration, name string, items []quality.Item) (content string) {
	sum := sha256.New()
	for _, item := range items {
		copied := row.Item{Eval: name, Item: int64(item.Index), Prompt: item.Prompt, Expected: item.Expected}
		if item.Messages != nil {
			messages, _ := json.Marshal(item.Messages)
			copied.Messages = string(messages)
		}
		fmt.Fprintf(sum, "%q %q %q\n", copied.Prompt, copied.Messages, copied.Expected)
		if item.Settings != nil {
			settings, _ := json.Marshal(item.Settings)
			copied.Settings = string(settings)
			fmt.Fprintf(sum, "%q\n", settings)
		}
		d.Items = append(d.Items, copied)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func restoreSet(d *row.Declaration, name string) quality.Set {
	set := quality.Set{Items: restoreItems(d, name)}
	for _, e := range d.Evals {
		if e.Eval == name {
			set.Notes = e.Notes
		}
	}
	return set
}

func restoreItems(d *row.Declaration, name string) []quality.Item {
	var items []quality.Item
	for _, copied := range d.Items {
		if copied.Eval == name {
			item := quality.Item{Index: int(copied.Item), Prompt: copied.Prompt, Expected: copied.Expected}
			_ = json.Unmarshal([]byte(copied.Messages), &item.Messages)
			_ = json.Unmarshal([]byte(copied.Settings), &item.Settings)
			items = append(items, item)
		}
	}
	return items
}
