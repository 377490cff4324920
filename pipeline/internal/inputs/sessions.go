package inputs

import (
	"fmt"
	"slices"
	"time"

	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic/workload"
)

func sessionOptions(w spec.Workload) workload.SessionOptions {
	return workload.SessionOptions{Column: w.Columns["session"], History: w.History}
}

func setPauses(w spec.Workload, rows *workload.Workload) {
	switch rows.Think = w.Think.Duration; {
	case w.ThinkGiven:
		rows.ReplacePauses(rows.Think)
	case w.Scenario == "offline":
		rows.ReplacePauses(0)
	case w.MaxThink != nil:
		rows.CapPauses(w.MaxThink.Duration)
	default:
		rows.CapPauses(workload.DefaultMaxThink)
	}
}

// crowd is a number of sessions at once that nobody asks for by leaving `load` out.
const crowd = 256

// checkSessions refuses what only the file can show not to apply.
func (r Reader) checkSessions(cell *spec.Cell, rows *workload.Workload) error {
	w, file := cell.Workload, cell.Workload.Trace+cell.Workload.Prompts
	refuse := func(field, format string) error {
		return r.Experiment.Errorf(cell.Path("workload", field), format, file)
	}
	switch sessions := rows.Sessions != nil; {
	case !sessions && w.MaxThink != nil:
		return refuse("maxThink", "caps the pauses of sessions, and %s has none; remove it, or name their column with columns.session")
	case !sessions && w.History != "":
		return refuse("history", "is that of sessions, and %s has none; remove it, or name their column with columns.session")
	case !sessions:
		return nil
	case w.Scenario == "multi-stream":
		return refuse("scenario", `"multi-stream" cannot play the sessions of %s; choose another, or send each request apart with columns.session: "none"`)
	}
	if w.Scenario != "server" {
		return nil
	}
	least := rows.SessionLength(0).Seconds()
	if highest := slices.Max(append([]float64{w.Load}, w.Sweep...)); highest*least > workload.MostSessions {
		return refuse("load", fmt.Sprintf("counts session starts a second, and %g would keep %.0f sessions of %%s under way, where the limit is %d; lower load and sweep",
			highest, highest*least, workload.MostSessions))
	}
	if w.Load == 1 && least > crowd {
		r.warn(file, []string{fmt.Sprintf("load counts session starts a second, so 1 keeps over %.0f sessions under way; set a lower one unless that is meant", least)})
	}
	return nil
}

// copyCall leaves out the lengths of real text, which are estimated from it again.
func copyCall(copied *row.WorkloadRow, c workload.Call, lengths bool) {
	copied.After, copied.PauseNS = nil, int64(c.Pause)
	for _, before := range c.After {
		copied.After = append(copied.After, before+1)
	}
	if lengths {
		copied.InputTokens, copied.OutputTokens = c.Input, c.Output
		copied.StartsLike, copied.SharedTokens, copied.Blocks = c.From+1, c.Shared, c.Opening
	}
}

func restoreCall(r *row.WorkloadRow) workload.Call {
	c := workload.Call{
		Pause: time.Duration(r.PauseNS), Input: r.InputTokens, Output: r.OutputTokens, From: r.StartsLike - 1, Shared: r.SharedTokens, Opening: r.Blocks,
	}
	for _, before := range r.After {
		c.After = append(c.After, before-1)
	}
	return c
}
