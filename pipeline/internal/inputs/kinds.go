package inputs

import (
	"errors"
	"slices"

	"assay/internal/lib/charset"
	"assay/internal/row"
	"assay/internal/spec"
	"assay/internal/traffic/protocol"
	"assay/internal/traffic/workload"
)

// kinds checks what the requests of shaped rows carry beside lengths, and gives them their text.
func (r Reader) kinds(cell *spec.Cell, rows *workload.Workload) error {
	w := cell.Workload
	if rows.Scripts != nil && w.Batch > len(rows.Scripts) {
		return r.Experiment.Errorf(cell.Path("workload", "batch"), "is more than the %d rows of %s, so a request would repeat one; lower it", len(rows.Scripts), w.Prompts)
	}
	for i, script := range rows.Prompts() {
		if !script.Clippable(w.MaxInput) {
			return r.Experiment.Errorf(cell.Path("workload", "maxInput"), "%s has more tokens than that in its tools and calls, which cannot be cut; raise it, or remove the row", script.Place(i))
		}
	}
	return errors.Join(r.text(cell, rows), r.carried(w.Name, rows))
}

// text reads the file from which prompts are cut.
func (r Reader) text(cell *spec.Cell, rows *workload.Workload) error {
	w := cell.Workload
	if w.Text == "" {
		return nil
	}
	err := r.file(cell.Path("workload", "text"), w.Text, func(path string) error {
		return rows.ReadText(path, charset.Field(w.Encoding))
	}, func() bool {
		copies := r.Earlier.Declaration.Workloads
		i := slices.IndexFunc(copies, func(c row.Workload) bool { return c.Workload == w.Name })
		return i >= 0 && rows.SetText(copies[i].Text) == nil
	})
	// Rows that come from a run's copy have the note already.
	if note := rows.TextNote(); note != "" && !slices.Contains(rows.Notes, note) {
		rows.Notes = append(rows.Notes, note)
		r.warn(w.Text, []string{note})
	}
	return err
}

// carried holds the rows against each API over which they would be sent.
func (r Reader) carried(name string, rows *workload.Workload) error {
	var errs []error
	seen := map[string]bool{}
	for _, cell := range r.in.cells {
		if cell.Workload.Name != name || seen[cell.Serving.API] {
			continue
		}
		seen[cell.Serving.API] = true
		api, err := protocol.Lookup(cell.Serving.API)
		switch {
		case err != nil:
		case cell.Embeds() && (rows.MeanTurns() > 1 || rows.Sessions != nil):
			err = errors.New(firstConversation(rows) + "a conversation needs replies, and there are none; give each text a row")
		default:
			err = rows.Check(api.Carries)
		}
		if err != nil {
			errs = append(errs, r.Experiment.Errorf(cell.Path("workload"), "cell %s, with api %q, cannot send it: %w", cell.Name, cell.Serving.API, err))
		}
	}
	return errors.Join(errs...)
}

func firstConversation(rows *workload.Workload) string {
	if i := slices.IndexFunc(rows.Scripts, func(s workload.Script) bool { return len(s) > 1 }); i >= 0 {
		return rows.Scripts[i].Place(i) + ": "
	}
	return ""
}
