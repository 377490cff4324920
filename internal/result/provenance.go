package result

import (
	"context"

	"assay/internal/row"
)

// Configuration is what a run's cells were declared to be, and what they were found to be.
type Configuration struct {
	Cells []ConfiguredCell
	Facts []Fact
}

// ConfiguredCell is one cell as declared, with its error if it could not be measured.
type ConfiguredCell struct {
	OfCell
	Repo          string `col:"repo"`
	Revision      string `col:"revision"`
	Engine        string `col:"engine"`
	Cards         *int64 `col:"cards"`
	ContextLength *int64 `col:"context_length"`
	Scenario      string `col:"scenario"`
	SLO           string `col:"slo"`
	Error         string `col:"error"`
	Deployment
}

// Deployment is zero for a lone server.
type Deployment struct {
	Servers         Added[int64]  `col:"servers"`
	PrefillServers  Added[int64]  `col:"prefill_servers"`
	Router          Added[string] `col:"router"`
	SessionAffinity Added[bool]   `col:"session_affinity"`
	Nodes           Added[int64]  `col:"nodes"`
}

// Fact is something about a cell's server, as of its last launch.
type Fact struct {
	OfCell
	Name     string `col:"fact"`
	Declared string `col:"declared"`
	Observed string `col:"observed"`
	Status   string `col:"status"`
}

// latestFacts are those of each cell's last launch. Another model may begin to answer only after that, under load.
const latestFacts = `(
	select * replace (if(fact = 'model' and cell in (select cell from caveats where kind = 'other_model'), 'declared', status) as status)
	from (from facts qualify event = max(event) over (partition by cell))
	where not starts_with(fact, 'caveat_'))`

// ReadConfiguration has the cells in the experiment's order.
func ReadConfiguration(ctx context.Context, q row.Query) (Configuration, error) {
	cells, err := read[ConfiguredCell](ctx, q, `
		select d.* replace (nullif(cards, 0) as cards, c.slo as slo), c.error, c.context_length
		from declared_cells d join cells c using (cell) order by d.position`)
	if err != nil {
		return Configuration{}, err
	}
	facts, err := read[Fact](ctx, q, "select f.* from "+latestFacts+" f join cells c using (cell) order by c.position, fact")
	return Configuration{cells, facts}, err
}
