// Package row has the flat records of a run: what was declared and what
// happened, with no conclusions. A nil pointer is a null, and so is the zero
// value of a field tagged "omitzero". docs/tables.md describes each column.
package row

import "time"

// Trial is one window of load on one cell.
type Trial struct {
	Cell          string    `col:"cell"`
	Trial         int64     `col:"trial"`
	Stage         string    `col:"stage"`
	Load          float64   `col:"load,omitzero"`
	Repeat        int64     `col:"repeat"`
	Status        string    `col:"status"`
	Variant       string    `col:"variant,omitzero"`
	Scenario      string    `col:"scenario"`
	SLO           string    `col:"slo"`
	Machine       string    `col:"machine"`
	StartedAt     time.Time `col:"started_at"`
	WindowStartNS int64     `col:"window_start_ns"`
	WindowEndNS   int64     `col:"window_end_ns"`
	LengthNS      int64     `col:"length_ns"`
	ReadyNS       int64     `col:"ready_ns,omitzero"`
	HeldNS        int64     `col:"held_ns"`
	Launch        int64     `col:"launch,omitzero"`
	EndedEarly    string    `col:"ended_early,omitzero"`
}

// The statuses of a trial.
const (
	Complete    = "complete"
	Interrupted = "interrupted"
)

// Request is one attempt at one request.
type Request struct {
	Cell              string   `col:"cell"`
	Trial             int64    `col:"trial"`
	Stage             string   `col:"stage"`
	Load              float64  `col:"load,omitzero"`
	Phase             string   `col:"phase"`
	Request           int64    `col:"request"`
	Outcome           string   `col:"outcome"`
	Error             string   `col:"error,omitzero"`
	ScheduledNS       int64    `col:"scheduled_ns"`
	SentNS            *int64   `col:"sent_ns"`
	FirstTokenNS      *int64   `col:"first_token_ns"`
	FirstAnswerNS     *int64   `col:"first_answer_ns"`
	LastTokenNS       *int64   `col:"last_token_ns"`
	EndNS             *int64   `col:"end_ns"`
	InputTokens       *int64   `col:"input_tokens"`
	OutputTokens      *int64   `col:"output_tokens"`
	RequestedTokens   int64    `col:"requested_tokens,omitzero"`
	CachedTokens      *int64   `col:"cached_tokens"`
	ChunkGapsUS       []int32  `col:"chunk_gaps_us"`
	Turn              int64    `col:"turn,omitzero"`
	Query             int64    `col:"query,omitzero"`
	AskedInputTokens  int64    `col:"asked_input_tokens,omitzero"`
	UnstreamedTokens  int64    `col:"unstreamed_tokens"`
	TokenSource       string   `col:"token_source,omitzero"`
	FinishReason      string   `col:"finish_reason,omitzero"`
	HTTPStatus        int64    `col:"http_status,omitzero"`
	ServerPromptMS    *float64 `col:"server_prompt_ms"`
	ServerDecodeMS    *float64 `col:"server_decode_ms"`
	ServerTokens      *int64   `col:"server_tokens"`
	ClientTTFTDelayNS int64    `col:"client_ttft_delay_ns,omitzero"`
	ClientDelayNS     int64    `col:"client_delay_ns,omitzero"`
	TimedFromNS       *int64   `col:"timed_from_ns"`
	OtherModel        string   `col:"other_model,omitzero"`
	Session           int64    `col:"session,omitzero"`
	EndsSession       bool     `col:"ends_session,omitzero"`
	Adapter           string   `col:"adapter,omitzero"`
	Replica           string   `col:"replica,omitzero"`
}

// Sample is one reading of the hardware or the server during a trial.
type Sample struct {
	Cell   string  `col:"cell"`
	Trial  int64   `col:"trial"`
	AtNS   int64   `col:"at_ns"`
	Metric string  `col:"metric"`
	Device string  `col:"device,omitzero"`
	Value  float64 `col:"value"`
}

// Output is the text that answered one request of a quality or disagreement trial.
type Output struct {
	Cell      string  `col:"cell"`
	Trial     int64   `col:"trial"`
	Request   int64   `col:"request"`
	Eval      string  `col:"eval,omitzero"`
	Item      int64   `col:"item"`
	Outcome   string  `col:"outcome"`
	Output    string  `col:"output"`
	FullText  string  `col:"full_text,omitzero"`
	Calls     string  `col:"calls,omitzero"`
	PromptIDs []int32 `col:"prompt_ids"`
}

// Score is what one scorer made of one output. A later revision replaces an earlier one.
type Score struct {
	Cell          string  `col:"cell"`
	Trial         int64   `col:"trial"`
	Request       int64   `col:"request"`
	Scorer        string  `col:"scorer"`
	Setting       string  `col:"setting"`
	Revision      int64   `col:"revision"`
	Score         float64 `col:"score"`
	ScorerVersion int64   `col:"scorer_version,omitzero"`
}

// Event is a turn in the life of one cell.
type Event struct {
	Cell    string    `col:"cell"`
	Event   int64     `col:"event"`
	Kind    string    `col:"kind"`
	At      time.Time `col:"happened_at"`
	Text    string    `col:"text,omitzero"`
	Machine string    `col:"machine,omitzero"`
	ReadyNS int64     `col:"ready_ns,omitzero"`
	HeldNS  int64     `col:"held_ns"`
}

// The kinds of event.
const (
	Provisioned = "provisioned"
	Released    = "released"
	Skipped     = "skipped"  // the confirmation of a cell that is beaten
	Recalled    = "recalled" // a finished cell, for the stage that the text names
	Searched    = "searched" // a race has found the cell's edge
	Checked     = "checked"  // a reused cell was tried again by the run that the text names, and held
	Stopped     = "stopped"  // a timed search, for the reasons that the text gives, one to a line
	Finished    = "finished"
	Error       = "error"
)

// MovesCell is false for an event that leaves its cell as finished, or as unfinished, as it was.
func (e Event) MovesCell() bool { return e.Kind != Released && e.Kind != Checked }

// Fact is one thing that provision held against the declaration.
type Fact struct {
	Cell     string `col:"cell"`
	Event    int64  `col:"event"`
	Fact     string `col:"fact"`
	Declared string `col:"declared,omitzero"`
	Observed string `col:"observed,omitzero"`
	Status   string `col:"status"`
}

// The statuses of a fact.
const (
	Verified = "verified"
	Mismatch = "mismatch"
	Declared = "declared"
)
