package layout

import (
	"reflect"
	"slices"

	"assay/internal/row"
)

// RawTables are all that a run records. A new one is a line here and its row's struct.
var RawTables = []RawTable{
	declared("experiment", func(d *row.Declaration) []row.Experiment { return []row.Experiment{d.Experiment} }),
	declared("declared_cells", func(d *row.Declaration) []row.Cell { return d.Cells }),
	declared("matrix", func(d *row.Declaration) []row.MatrixCell { return d.Matrix }),
	declared("declared_evals", func(d *row.Declaration) []row.Eval { return d.Evals }),
	declared("mixes", func(d *row.Declaration) []row.Mix { return d.Mixes }),
	declared("workloads", func(d *row.Declaration) []row.Workload { return d.Workloads }),
	streamed("workload_rows", func(d *row.Declaration) row.Stream[row.WorkloadRow] { return d.WorkloadRows }),
	declared("items", func(d *row.Declaration) []row.Item { return d.Items }),
	declared("declared_fidelity", func(d *row.Declaration) []row.Fidelity { return d.Fidelity }),
	declared("fidelity_prompts", func(d *row.Declaration) []row.FidelityPrompt { return d.FidelityPrompts }),
	measured[row.Event]("events", WithEvent),
	measured[row.Fact]("facts", WithEvent),
	measured[row.Trial]("trials", WithTrial),
	measured[row.Request]("requests", WithTrial),
	measured[row.Output]("outputs", WithTrial),
	measured[row.Logprob]("logprobs", WithTrial),
	measured[row.Score]("scores", AfterTrial),
	measured[row.Sample]("telemetry", WithTrial),
}

// RawTable is a table of what was declared or measured.
type RawTable struct {
	Name    string
	Row     reflect.Type
	Written Written
	// Declared passes a pointer to each row of a table that is written WithRun.
	Declared func(d *row.Declaration, use func(any) error) error
}

// Written says when a raw table gains a file.
type Written int

const (
	// WithRun is once, as the run begins. A derived run declares its own rows, and inherits those of all other tables.
	WithRun Written = iota
	// WithEvent is for each event. The file counts once the event's own file is there.
	WithEvent
	// WithTrial is for each trial. The file counts once the trial's own file is there.
	WithTrial
	// AfterTrial is any number of times for a trial that already counts.
	AfterTrial
)

// CompletedBy names the table whose file of the same name, written last, makes one of this table count, if there is one.
func (t RawTable) CompletedBy() string {
	switch {
	case t.Written == WithEvent && t.Name != "events":
		return "events"
	case t.Written == WithTrial && t.Name != "trials":
		return "trials"
	}
	return ""
}

// RawTableOf is the table whose rows are of type T.
func RawTableOf[T any]() RawTable {
	return RawTables[slices.IndexFunc(RawTables, func(t RawTable) bool { return t.Row == reflect.TypeFor[T]() })]
}

// RawTableNamed finds a table. A run of a newer assay may have one that is not found.
func RawTableNamed(name string) (table RawTable, found bool) {
	if i := slices.IndexFunc(RawTables, func(t RawTable) bool { return t.Name == name }); i >= 0 {
		return RawTables[i], true
	}
	return RawTable{}, false
}

func measured[T any](name string, written Written) RawTable {
	return RawTable{Name: name, Row: reflect.TypeFor[T](), Written: written}
}

func streamed[T any](name string, rows func(*row.Declaration) row.Stream[T]) RawTable {
	each := func(d *row.Declaration, use func(any) error) error {
		return rows(d).Each(func(r *T) error { return use(r) })
	}
	return RawTable{Name: name, Row: reflect.TypeFor[T](), Written: WithRun, Declared: each}
}

func declared[T any](name string, rows func(*row.Declaration) []T) RawTable {
	return streamed(name, func(d *row.Declaration) row.Stream[T] { return row.StreamOf(rows(d)) })
}
