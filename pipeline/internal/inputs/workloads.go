package inputs

import (
	"cmp"
	"maps"

	"assay/internal/lib/charset"
	"assay/internal/lib/words"
	"assay/internal/spec"
	"assay/internal/traffic/workload"
)

func (r Reader) workload(cell *spec.Cell) error {
	w := cell.Workload
	rows, err := r.workloadRows(cell)
	if rows == nil || err != nil {
		return err
	}
	r.warn(w.Trace+w.Prompts, warningsOf(rows))
	switch {
	case w.Arrivals == "trace" && rows.Duration() == 0 && rows.Sessions != nil:
		return r.Experiment.Errorf(cell.Path("workload", "arrivals"), "the sessions of %s have no start times to replay, or all the same one; choose other arrivals", w.Trace)
	case w.Arrivals == "trace" && rows.Duration() == 0:
		return r.Experiment.Errorf(cell.Path("workload", "arrivals"), "%s has no times to replay, or they are all the same; name their column with columns.time", w.Trace)
	case rows.Blocks != nil && rows.BlockTokens == 0 && w.Prefix == "keep":
		return r.Experiment.Errorf(cell.Path("workload", "trace"), `%s names prefix blocks, but their number does not show their size; set blockTokens, or prefix: "unique"`, w.Trace)
	case rows.Think > 0 && rows.MeanTurns() == 1:
		return r.Experiment.Errorf(cell.Path("workload", "think"), "is the pause between turns, and no row of %s has a second turn to send", w.Trace+w.Prompts)
	}
	if err := r.checkSessions(cell, rows); err != nil {
		return err
	}
	r.in.Workloads[w.Name] = rows
	return r.kinds(cell, rows)
}

func warningsOf(w *workload.Workload) []string {
	if w.Dropped == 0 {
		return w.Warnings()
	}
	return append([]string{words.Plural(w.Dropped, "row") + " dropped, for no length, one of zero, or nothing to send"}, w.Warnings()...)
}

// workloadRows returns nil for a file that is missing.
func (r Reader) workloadRows(cell *spec.Cell) (rows *workload.Workload, err error) {
	w := cell.Workload
	if w.Synthetic != nil {
		return r.shaped(w, synthetic(w)), nil
	}
	embeds := r.Experiment.OnlyEmbeds(w.Name)
	if embeds && w.Columns["session"] == "" {
		w.Columns = maps.Collect(maps.All(w.Columns))
		w.Columns["session"] = "none"
	}
	field, read := "trace", func(path string, w spec.Workload) (*workload.Workload, error) { return readTrace(path, w, embeds) }
	if w.Prompts != "" {
		field, read = "prompts", readPrompts
	}
	var damage error
	restore := func() bool {
		var kept *workload.Workload
		if kept, damage = restoreWorkload(r.Earlier.Declaration, w.Name, embeds); kept != nil {
			rows = r.shaped(w, kept)
		}
		return kept != nil
	}
	err = r.file(cell.Path("workload", field), w.Trace+w.Prompts, func(path string) error {
		now, err := read(path, w)
		if err == nil {
			rows = r.shaped(w, now)
		}
		if r.keepsRowsOf(w, rows, err) && restore() {
			return nil
		}
		return err
	}, restore)
	return rows, cmp.Or(err, damage)
}

// shaped applies the workload's fields to its rows, wherever those came from.
func (r Reader) shaped(w spec.Workload, rows *workload.Workload) *workload.Workload {
	setPauses(w, rows)
	if r.Experiment.OnlyEmbeds(w.Name) {
		rows.SetEmbeddings(w.Batch)
	}
	rows.Clip(w.MaxInput, w.MaxOutput)
	rows.SetAdapters(w.Adapters)
	if s := w.Synthetic; s != nil && s.Images != nil {
		rows.SetImages(s.Images.Count, s.Images.Width, s.Images.Height)
	}
	return rows
}

func readTrace(path string, w spec.Workload, embeds bool) (*workload.Workload, error) {
	o := workload.TraceOptions{
		Columns:  workload.Columns{Input: w.Columns["input"], Output: w.Columns["output"], Time: w.Columns["time"]},
		TimeUnit: w.TimeUnit, BlockTokens: w.BlockTokens, Encoding: charset.Field(w.Encoding), NoOutput: embeds, Sessions: sessionOptions(w),
	}
	if s := w.Slice; s != nil {
		if o.From = s.From.Duration; s.To != nil {
			o.To = s.To.Duration
		}
	}
	return workload.ReadTrace(path, o)
}

func readPrompts(path string, w spec.Workload) (*workload.Workload, error) {
	return workload.ReadPrompts(path, workload.PromptOptions{
		PromptColumn: w.Columns["prompt"], CapColumn: w.Columns["output"], Cap: w.MaxOutput, Encoding: charset.Field(w.Encoding),
		Sessions: sessionOptions(w),
	})
}

func synthetic(w spec.Workload) *workload.Workload {
	s := w.Synthetic
	var lengths [2][]workload.Length
	for i := range lengths {
		l := s.Input
		if i == 1 {
			l = s.Output
		}
		for _, share := range l.Shares {
			lengths[i] = append(lengths[i], workload.Length(share))
		}
		switch l.Distribution {
		case "normal":
			lengths[i] = workload.Normal(l.Mean, l.Stddev, l.Min, l.Max)
		case "lognormal":
			lengths[i] = workload.LogNormal(l.Mean, l.Stddev, l.Min, l.Max)
		}
	}
	rows := workload.Synthetic(lengths[0], lengths[1])
	rows.System, rows.Systems, rows.Turns = s.System.Tokens, s.System.Count, s.Turns
	return rows
}
