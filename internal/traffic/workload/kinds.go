package workload

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"

	"assay/internal/request"
)

// Kinds are what a workload's requests carry beside their rows' lengths or text.
type Kinds struct {
	adapters []adapter
	corpus   *corpus // nil for random words
	images   images
	// batch is the rows in each request for embeddings, and 0 where there is output.
	batch int
	// longestInput is the estimate of the longest real text to embed. It is first asked for once the rows are clipped.
	longestInput func() int
}

// hash writes nothing for a workload that has none of them.
func (k *Kinds) hash(sum io.Writer) {
	for _, a := range k.adapters {
		fmt.Fprintf(sum, "adapter %q %.9f;", a.name, a.upTo)
	}
	if k.corpus != nil {
		fmt.Fprintf(sum, "text %d %s;", len(k.corpus.text), k.corpus.text)
	}
	if m := k.images; m.count > 0 {
		fmt.Fprintf(sum, "images %d %d %d;", m.count, m.width, m.height)
	}
	if k.batch > 1 {
		fmt.Fprintf(sum, "batch %d;", k.batch)
	}
}

// Check holds all that the workload can send against an API. The error opens with the place of a row that is refused.
func (w *Workload) Check(carries func(*request.Request) error) error {
	if w.Scripts == nil {
		r := request.Request{Prompt: "text"}
		if w.HasImages() {
			r = request.Request{Messages: w.Illustrated(r.Prompt, 0, 0, 0)}
		}
		return carries(&r)
	}
	for i, script := range w.Prompts() {
		var history []request.Message
		for n, turn := range script {
			if n > 0 && !script.recorded() {
				history = append(history, request.TextMessage("assistant", "reply"))
			}
			history = append(history, turn.Messages...)
			// The last request holds all the messages, so an earlier one can differ only in its settings.
			if n+1 < len(script) && script[n+1].Settings == turn.Settings {
				continue
			}
			r := request.Request{Messages: slices.Clip(history), Settings: turn.Settings}
			asInputs(&r)
			if err := carries(&r); err != nil {
				return fmt.Errorf("%s: %w", script.Place(i), err)
			}
		}
	}
	return nil
}

// AsksForFormat reports whether any row has a format for its reply.
func (w *Workload) AsksForFormat() bool {
	return slices.ContainsFunc(w.Scripts, func(s Script) bool {
		return slices.ContainsFunc(s, func(t Turn) bool { return t.Settings != nil && t.Settings.Format != nil })
	})
}

// Prompts gives each script with the number of its row. A turn that is a whole prompt is a script of its own.
func (w *Workload) Prompts() iter.Seq2[int, Script] {
	return func(yield func(int, Script) bool) {
		for i, script := range w.Scripts {
			size := len(script)
			if w.WholeTurns {
				size = 1
			}
			for part := range slices.Chunk(script, size) {
				if !yield(i, part) {
					return
				}
			}
		}
	}
}

// Place names a script by its file and line or, in a run's copy, by its row.
func (s Script) Place(row int) string { return cmp.Or(s[0].place, fmt.Sprint("row ", row+1)) }
