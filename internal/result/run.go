package result

import (
	"context"
	"slices"
	"time"

	"assay/internal/row"
)

// Run is what a run found. ReadDecision, ReadRun and Run.ReadDetail each fill in more of it.
type Run struct {
	Header
	// Workloads are in the order of their names.
	Workloads []*Workload
	Caveats   []Caveat
	Spend     Spend
	// NotRecorded names the tables that the run is older than.
	NotRecorded []string

	tables []string
	cells  map[string]*Cell
}

// Header says which run it is.
type Header struct {
	Experiment string    `col:"experiment"`
	ID         string    `col:"run_id"`
	Commit     string    `col:"git_commit"`
	Dirty      bool      `col:"dirty"`
	Status     string    `col:"status"`
	StartedAt  time.Time `col:"started_at"`
}

// Workload is the cells that compete for one workload.
type Workload struct {
	Name string
	// Cells are in the decision's order: the chosen one, then the eligible ones, cheapest first.
	Cells   []*Cell
	LeftOut LeftOut
	// Everyday is the point at which cells are set side by side.
	Everyday StageLoad
	Shape    Shape
}

// Cell is a cell's row of the decision, and its rows of the other tables.
type Cell struct {
	Decision
	// Headline and Noise have one row at most.
	Headline []Headline
	Noise    []Noise
	// Points are in the order of the stages, and then by load.
	Points   []Point
	Balance  []Balance
	Cold     []Cold
	Scores   []Score
	Fidelity []Fidelity
	Moved    []Moved
	// Gaps are those to the baseline that a gate would look at.
	Gaps []Gap
	// Composite, Crossovers and Buckets are at the everyday point.
	Composite  []Composite
	Crossovers []Crossover
	Buckets    []Bucket
	Energy     []Energy
	Readings   []Reading
}

// Caveat is something that a reader must know beside a figure.
type Caveat struct {
	// Cell is empty for the whole run.
	Cell      string `col:"cell"`
	Kind      string `col:"kind"`
	Text      string `col:"text"`
	Qualifies string `col:"qualifies"`
}

// Spend is what measuring took, all cells together.
type Spend struct {
	Seconds  float64  `col:"held_s"`
	Money    *float64 `col:"money"`
	Currency string   `col:"currency"`
}

// ReadDecision reads no more than it takes to say what to deploy: each cell's Decision and Headline.
func ReadDecision(ctx context.Context, q row.Query) (*Run, error) {
	decisions, err := read[Decision](ctx, q, decisionSQL)
	if err != nil {
		return nil, err
	}
	r := &Run{cells: map[string]*Cell{}}
	for i, d := range decisions {
		if i == 0 || d.Workload != decisions[i-1].Workload {
			r.Workloads = append(r.Workloads, &Workload{Name: d.Workload})
		}
		w, c := r.Workloads[len(r.Workloads)-1], &Cell{Decision: d}
		w.Cells, r.cells[d.Name] = append(w.Cells, c), c
	}
	if r.tables, err = readTableNames(ctx, q); err != nil {
		return nil, err
	}
	if err := r.readLeftOut(ctx, q); err != nil {
		return nil, err
	}
	return r, r.fill(ctx, q, perCell("from headlines", func(c *Cell) *[]Headline { return &c.Headline }).ifStored("headlines"))
}

// ReadRun reads the decision and the tables that it rests on. It reads no request, and so is quick on any run.
func ReadRun(ctx context.Context, q row.Query) (*Run, error) {
	r, err := ReadDecision(ctx, q)
	if err != nil {
		return nil, err
	}
	if r.Header, err = readOne[Header](ctx, q, "from runs"); err != nil {
		return nil, err
	}
	if r.Caveats, err = read[Caveat](ctx, q, "from caveats"); err != nil {
		return nil, err
	}
	if r.Spend, err = readOne[Spend](ctx, q, "select sum(held_s) as held_s, sum(money) as money, max(currency) as currency from spend"); err != nil {
		return nil, err
	}
	if err := r.readEveryday(ctx, q); err != nil {
		return nil, err
	}
	return r, r.fill(ctx, q,
		perCell(pointsSQL, func(c *Cell) *[]Point { return &c.Points }),
		perCell(balanceSQL, func(c *Cell) *[]Balance { return &c.Balance }).ifAny("balance"),
		perCell(noiseSQL, func(c *Cell) *[]Noise { return &c.Noise }),
		perCell(scoresSQL, func(c *Cell) *[]Score { return &c.Scores }),
		perCell("from fidelity order by name", func(c *Cell) *[]Fidelity { return &c.Fidelity }).ifAny("fidelity"),
		perCell("from moved_prompts order by name, rank", func(c *Cell) *[]Moved { return &c.Moved }).ifAny("moved_prompts"),
		perCell(compositeSQL, func(c *Cell) *[]Composite { return &c.Composite }),
		perCell("from cold order by kind desc", func(c *Cell) *[]Cold { return &c.Cold }).ifStored("cold"),
		perCell(gapsOf("from comparisons where gates"), func(c *Cell) *[]Gap { return &c.Gaps }).ifStored("comparisons"),
		perCell(crossoversSQL, func(c *Cell) *[]Crossover { return &c.Crossovers }).ifStored("crossovers"))
}

// ReadDetail adds what only a full report has room for. Of the telemetry, it reads that of the named cells.
func (r *Run) ReadDetail(ctx context.Context, q row.Query, plotted []string) error {
	if err := r.readShapes(ctx, q); err != nil {
		return err
	}
	return r.fill(ctx, q,
		perCell(bucketsSQL, func(c *Cell) *[]Bucket { return &c.Buckets }).ifStored("buckets"),
		perCell("from energy order by stage, load", func(c *Cell) *[]Energy { return &c.Energy }).ifStored("energy"),
		perCell(readingsSQL(plotted), func(c *Cell) *[]Reading { return &c.Readings }).ifStored("telemetry"))
}

// ReadDecisionTable gives a run's decision with the columns that it was stored with, for a program to read.
func ReadDecisionTable(ctx context.Context, q row.Query) (*row.Table, error) {
	return q(ctx, "from decision")
}

// ReadCellNames lists the cells of a run, or of many, in order and each once.
func ReadCellNames(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, "select distinct cell as text from cells order by text")
}

// OfCell is the part of a row that says whose it is.
type OfCell struct {
	Cell string `col:"cell"`
}

func (o OfCell) cellName() string { return o.Cell }

// cellQuery hands each row of an answer to its cell.
type cellQuery struct {
	fill     func(context.Context, row.Query, map[string]*Cell) error
	unmissed bool
	optional string
}

func perCell[T interface{ cellName() string }](sql string, field func(*Cell) *[]T) cellQuery {
	return cellQuery{fill: func(ctx context.Context, q row.Query, cells map[string]*Cell) error {
		rows, err := read[T](ctx, q, sql)
		for _, r := range rows {
			if c := cells[r.cellName()]; c != nil {
				*field(c) = append(*field(c), r)
			}
		}
		return err
	}}
}

// ifStored declares that a run may be older than the table, which is then not recorded.
func (c cellQuery) ifStored(table string) cellQuery {
	c.optional = table
	return c
}

// ifAny is ifStored for what no older run could have asked for, so that nothing is missed.
func (c cellQuery) ifAny(table string) cellQuery {
	c.optional, c.unmissed = table, true
	return c
}

func (r *Run) fill(ctx context.Context, q row.Query, queries ...cellQuery) error {
	for _, query := range queries {
		if query.optional != "" && !slices.Contains(r.tables, query.optional) {
			if !query.unmissed {
				r.NotRecorded = append(r.NotRecorded, query.optional)
			}
		} else if err := query.fill(ctx, q, r.cells); err != nil {
			return err
		}
	}
	return nil
}

func (r *Run) workload(name string) *Workload {
	for _, w := range r.Workloads {
		if w.Name == name {
			return w
		}
	}
	return &Workload{}
}

// Cell is nil if the run has none of that name.
func (r *Run) Cell(name string) *Cell { return r.cells[name] }
