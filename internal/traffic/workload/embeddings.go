package workload

import (
	"slices"
	"sync"

	"assay/internal/request"
	"assay/internal/traffic/load"
)

// SetEmbeddings takes the output out of the rows, and puts that many of them in each request.
func (w *Workload) SetEmbeddings(batch int) {
	w.batch, w.longestInput = max(1, batch), sync.OnceValue(w.findLongestInput)
	for i := range w.Rows {
		w.Rows[i].Output = 0
	}
	for _, script := range w.Scripts {
		for i := range script {
			script[i].Cap = 0
		}
	}
}

func (w *Workload) findLongestInput() int {
	longest := 0
	for _, script := range w.Scripts {
		for _, input := range inputsOf(&request.Request{Messages: script[0].Messages}) {
			longest = max(longest, len(input))
		}
	}
	return estimate(longest)
}

// holdsInputs knows a list of texts to embed by its several parts of text: in any other message those are joined.
func holdsInputs(messages []request.Message) bool {
	return len(messages) == 1 && len(messages[0].Parts) > 1 &&
		!slices.ContainsFunc(messages[0].Parts, func(p request.Part) bool { return p.Kind != request.Text })
}

// asInputs turns a row's list of texts to embed into the request for them.
func asInputs(r *request.Request) {
	if holdsInputs(r.Messages) {
		r.Inputs, r.Messages = inputsOf(r), nil
	}
}

func inputsOf(r *request.Request) (inputs []string) {
	switch {
	case r.Inputs != nil:
		return r.Inputs
	case r.Messages == nil:
		return []string{r.Prompt}
	case !holdsInputs(r.Messages):
		return []string{request.Message{Parts: partsOf(r.Messages)}.Text()}
	}
	for _, part := range r.Messages[0].Parts {
		inputs = append(inputs, part.Text)
	}
	return inputs
}

func partsOf(messages []request.Message) (parts []request.Part) {
	for _, m := range messages {
		parts = append(parts, m.Parts...)
	}
	return parts
}

// batched makes each request of the next few of a source that has one row in each.
func (s rowSampler) batched(single load.Source) load.Source {
	return func(phase load.Phase, k int) (batch load.Request) {
		for i := range s.batch {
			r := single(phase, k*s.batch+i)
			batch.Inputs, batch.Asked = append(batch.Inputs, inputsOf(&r.Request)...), batch.Asked+r.Asked
			// A request that spans two laps has rows of both, so it must share with neither.
			if i == 0 || i+1 == s.batch && r.Salt != batch.Salt {
				batch.Salt += r.Salt
			}
		}
		batch.Adapter = s.adapterOf(s.Seed, serial(phase, k))
		return batch
	}
}
