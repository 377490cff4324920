package row

import (
	"time"
)

// Declaration is everything that a run's tables need to know of its experiment.
type Declaration struct {
	Experiment      Experiment
	Cells           []Cell
	Matrix          []MatrixCell
	Evals           []Eval
	Mixes           []Mix
	Workloads       []Workload
	WorkloadRows    Stream[WorkloadRow]
	Items           []Item
	Fidelity        []Fidelity
	FidelityPrompts []FidelityPrompt
}

// Experiment holds the settings that apply to every cell.
type Experiment struct {
	Experiment             string    `col:"experiment"`
	Dirty                  bool      `col:"dirty"`
	Uncommitted            []string  `col:"uncommitted"`
	NoCommit               string    `col:"no_commit,omitzero"`
	StartedAt              time.Time `col:"started_at"`
	ParentRunID            string    `col:"parent_run_id,omitzero"`
	Method                 int64     `col:"method"`
	Seed                   int64     `col:"seed"`
	Margin                 float64   `col:"margin"`
	Repeats                int64     `col:"repeats"`
	Search                 bool      `col:"search"`
	Utilization            float64   `col:"utilization"`
	DemandPerHour          *float64  `col:"demand_per_hour"`
	RequiredContextLength  *int64    `col:"required_context_length"`
	RequiredMemoryHeadroom *float64  `col:"required_memory_headroom"`
	Imported               string    `col:"imported,omitzero"`
	Edges                  []int64   `col:"edges"`
	Notes                  []string  `col:"notes"`
	ReusedRuns             []string  `col:"reused_runs"`
}

// Cell is one cell as declared.
type Cell struct {
	Cell                  string    `col:"cell"`
	Position              int64     `col:"position"`
	Model                 string    `col:"model"`
	Precision             string    `col:"precision"`
	Serving               string    `col:"serving"`
	Hardware              string    `col:"hardware"`
	Workload              string    `col:"workload"`
	Baseline              bool      `col:"baseline"`
	Repo                  string    `col:"repo"`
	Revision              string    `col:"revision"`
	Checkpoint            string    `col:"checkpoint,omitzero"`
	Engine                string    `col:"engine"`
	Attached              bool      `col:"attached"`
	Simulated             bool      `col:"simulated"`
	RequestBody           string    `col:"request_body,omitzero"`
	ForcedLength          bool      `col:"forced_length"`
	Scenario              string    `col:"scenario"`
	Arrivals              string    `col:"arrivals,omitzero"`
	Prefix                string    `col:"prefix,omitzero"`
	GapCV                 float64   `col:"gap_cv,omitzero"`
	ThinkNS               int64     `col:"think_ns,omitzero"`
	EverydayLoad          float64   `col:"everyday_load"`
	SLO                   string    `col:"slo"`
	Percentile            float64   `col:"percentile"`
	MaxFailureRate        float64   `col:"max_failure_rate"`
	TTFTLimitNS           int64     `col:"ttft_limit_ns,omitzero"`
	TPOTLimitNS           int64     `col:"tpot_limit_ns,omitzero"`
	E2ELimitNS            int64     `col:"e2e_limit_ns,omitzero"`
	StallLimitNS          int64     `col:"stall_limit_ns,omitzero"`
	Cards                 int64     `col:"cards,omitzero"`
	Availability          string    `col:"availability,omitzero"`
	Interruptible         *bool     `col:"interruptible"`
	Currency              string    `col:"currency,omitzero"`
	PriceBasis            string    `col:"price_basis,omitzero"`
	PerHour               *float64  `col:"per_hour"`
	PerMillionInput       *float64  `col:"per_million_input"`
	PerMillionOutput      *float64  `col:"per_million_output"`
	Purchase              *float64  `col:"purchase"`
	LifetimeYears         *float64  `col:"lifetime_years"`
	PowerKW               *float64  `col:"power_kw"`
	PerKWh                *float64  `col:"per_kwh"`
	PUE                   *float64  `col:"pue"`
	OverheadPerYear       *float64  `col:"overhead_per_year"`
	PerMillionCachedInput *float64  `col:"per_million_cached_input"`
	API                   string    `col:"api,omitzero"`
	Batch                 int64     `col:"batch,omitzero"`
	MadeUpText            bool      `col:"made_up_text,omitzero"`
	Servers               int64     `col:"servers,omitzero"`
	PrefillServers        int64     `col:"prefill_servers,omitzero"`
	Router                string    `col:"router,omitzero"`
	SessionAffinity       bool      `col:"session_affinity,omitzero"`
	Nodes                 int64     `col:"nodes,omitzero"`
	Sweep                 []float64 `col:"sweep,omitzero"`
	MaxLoad               float64   `col:"max_load,omitzero"`
	MeasuredAs            string    `col:"measured_as,omitzero"`
}

// MatrixCell is one cell of the whole matrix, whether or not the run has it.
type MatrixCell struct {
	Cell      string `col:"cell"`
	Model     string `col:"model"`
	Precision string `col:"precision"`
	Serving   string `col:"serving"`
	Hardware  string `col:"hardware"`
	Workload  string `col:"workload"`
	Baseline  bool   `col:"baseline"`
	LeftOut   string `col:"left_out,omitzero"`
}

// Why a cell is left out: by --cells, or by the experiment's `skip`.
const (
	NotPicked  = "cells"
	MarkedSkip = "skip"
)

// Eval is one quality set as it applies to one workload.
type Eval struct {
	Workload      string   `col:"workload"`
	Eval          string   `col:"eval"`
	Content       string   `col:"content"`
	MaxOutput     int64    `col:"max_output_tokens"`
	Scorer        string   `col:"scorer"`
	Setting       string   `col:"setting"`
	Graded        bool     `col:"graded"`
	Floor         *float64 `col:"floor"`
	RelativeFloor *float64 `col:"relative_floor"`
	ScorerVersion int64    `col:"scorer_version,omitzero"`
	Notes         []string `col:"notes"`
}

// Mix is the weight that a named mix gives to one bucket, or to one output length.
type Mix struct {
	Mix          string   `col:"mix"`
	Bucket       int64    `col:"bucket,omitzero"`
	OutputTokens int64    `col:"output_tokens,omitzero"`
	Weight       float64  `col:"weight"`
	Notes        []string `col:"notes"`
}

// Item is one question of a quality set.
type Item struct {
	Eval     string   `col:"eval"`
	Item     int64    `col:"item"`
	Prompt   string   `col:"prompt"`
	Messages string   `col:"messages,omitzero"`
	Expected []string `col:"expected"`
	Settings string   `col:"settings,omitzero"`
}

// Workload sums up one workload.
type Workload struct {
	Workload           string   `col:"workload"`
	Content            string   `col:"content"`
	Rows               int64    `col:"rows"`
	ClippedRows        int64    `col:"clipped_rows"`
	DroppedRows        int64    `col:"dropped_rows"`
	Timed              bool     `col:"timed"`
	UnitAssumed        bool     `col:"unit_assumed"`
	BlockTokens        int64    `col:"block_tokens,omitzero"`
	RequestsPerSession float64  `col:"requests_per_session,omitzero"`
	RecordedSessions   bool     `col:"recorded_sessions,omitzero"`
	BestCachedShare    *float64 `col:"best_cached_share"`
	History            string   `col:"history,omitzero"`
	Text               string   `col:"text,omitzero"`
	Notes              []string `col:"notes"`
}

// WorkloadRow is one row of a workload, as it was used. Of sessions and real prompts it is one turn. With real
// prompts Messages holds what the turn adds, as JSON, OutputTokens is only a cap, and there is no InputTokens.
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
	Settings     string  `col:"settings,omitzero"`
	After        []int32 `col:"after_turns"`
	PauseNS      int64   `col:"pause_ns,omitzero"`
	StartsLike   int32   `col:"starts_like_turn,omitzero"`
	SharedTokens int32   `col:"shared_tokens,omitzero"`
}
