package sim

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxInputs         = 2048
	defaultDimensions = 256
	maxDimensions     = 4096
)

// readEmbeddings reads a request to OpenAI's /v1/embeddings.
func readEmbeddings(body members) *request {
	r := &request{dimensions: defaultDimensions, base64: body.get("encoding_format").oneOf("float", "base64") == "base64"}
	if n := body.get("dimensions").integer(); n != nil {
		r.dimensions = *n
		body.get("dimensions").must(*n >= 1 && *n <= maxDimensions, fmt.Sprint("be from 1 to ", maxDimensions))
	}
	input := body.get("input").required()
	inputs := []field{input}
	if input.IsArray() && input.Get("0").Type != gjson.Number {
		inputs = input.list()
	}
	input.must(len(inputs) >= 1 && len(inputs) <= maxInputs, fmt.Sprintf("hold from 1 to %d inputs", maxInputs))
	for _, one := range inputs {
		r.inputs = append(r.inputs, readInput(one))
	}
	return r
}

// readInput reads a text, or a list of token numbers, each of which stands as a word.
func readInput(f field) string {
	if !f.IsArray() {
		return f.text()
	}
	var words []string
	for _, token := range f.list() {
		token.required().integer()
		words = append(words, token.Raw)
	}
	return strings.Join(words, " ")
}

// prepareInputs makes each input a sequence that has no output.
func (r *request) prepareInputs(cfg Config) ([]*sequence, *refusal) {
	adapter, refused := r.adapter(cfg)
	if refused != nil {
		return nil, refused
	}
	seqs := make([]*sequence, len(r.inputs))
	for i, text := range r.inputs {
		p := r.newPrompt(adapter)
		switch p.add(text); {
		case p.tokens == 0:
			return nil, invalid("input %d is empty", i)
		case p.tokens > cfg.contextLength():
			return nil, tooLong(cfg, "input %d has %d", i, p.tokens)
		}
		seqs[i] = &sequence{prompt: p.tokens, keys: p.keys, adapter: adapter}
	}
	return seqs, nil
}

func (s *server) embed(w http.ResponseWriter, r *http.Request) {
	var seqs []*sequence
	req, refused := readRequest(w, r, readEmbeddings)
	if refused == nil {
		seqs, refused = req.prepareInputs(s.cfg)
	}
	if refused == nil && !s.engine.submit(seqs...) {
		refused = overloaded
	}
	if refused != nil {
		refused.write(w, r)
		return
	}
	defer s.engine.cancel(seqs...)

	// The vectors are encoded while the engine works, so that little is added to the modelled time.
	data := make([]object, len(seqs))
	for i, text := range req.inputs {
		vector := unitVector(hashText(s.cfg.Seed, text), req.dimensions)
		data[i] = object{"object": "embedding", "index": i, "embedding": vector}
		if req.base64 { // which is how encoding/json writes bytes
			data[i]["embedding"], _ = binary.Append(nil, binary.LittleEndian, vector)
		}
	}
	body := fmt.Appendf(nil, `{"object":"list","data":%s,"model":%s,"usage":`, encode(data), encode(cmp.Or(seqs[0].adapter, s.cfg.Model)))
	tokens, cached := 0, 0
	for _, q := range seqs {
		tokens += q.prompt
		cached += s.await(r.Context(), q).cached
	}
	usage := object{"prompt_tokens": tokens, "total_tokens": tokens, "prompt_tokens_details": object{"cached_tokens": cached}}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(fmt.Appendf(body, "%s}\n", encode(usage))) // nobody is left to tell
}

func unitVector(seed uint64, dimensions int) []float32 {
	vector := make([]float32, dimensions)
	squares := 0.0
	for i := range vector {
		vector[i] = float32(int32(hashInt(seed, i)) | 1) // never 0, so that there is a length to divide by
		squares += float64(vector[i]) * float64(vector[i])
	}
	length := float32(math.Sqrt(squares))
	for i := range vector {
		vector[i] /= length
	}
	return vector
}
