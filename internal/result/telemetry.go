package result

// Gauge is something that a server or its hardware reports over time.
type Gauge string

// The gauges that are shown.
const (
	RunningBatch     Gauge = "batch"
	Queue            Gauge = "queue"
	KVUsage          Gauge = "kv_usage"
	CardUtilization  Gauge = "gpu_utilization"
	MemoryController Gauge = "gpu_memory_controller"
	CardMemoryBytes  Gauge = "gpu_memory_used_bytes"
	CardWatts        Gauge = "gpu_power_w"
	WallWatts        Gauge = "wall_power_w"
	ServerBytes      Gauge = "process_memory_bytes"
)

// Reading is a gauge's highest value in one sixtieth of a trial, over all cards or servers, so that no spike is thinned away.
type Reading struct {
	OfCell
	Gauge   Gauge    `col:"metric"`
	Load    *float64 `col:"load"`
	Seconds float64  `col:"at_s"`
	Value   float64  `col:"value"`
}

// readingsSQL takes one trial of each cell: the first at its capacity, or else at its everyday load.
// It leaves out a gauge whose readings give no figure.
func readingsSQL(cells []string) string {
	return `
	with picked as (
		select t.cell, t.trial, t.stage, t.load, greatest(t.length_ns, 1) as length_ns
		from trials t join cells using (cell, machine) left join capacity k using (cell)
		where list_contains(` + sqlTexts(cells) + `, t.cell) and t.status = 'complete' and (t.cell, t.trial) in (select (cell, trial) from telemetry)
		qualify 1 = row_number() over (partition by t.cell
			order by coalesce(t.stage = k.stage and t.load = k.load, false) desc, t.stage in ('noise', 'warm') desc, t.trial))
	select cell, metric, load, arg_max(at_ns, (value, at_ns)) / 1e9 as at_s, max(value) as value
	from telemetry join picked using (cell, trial) anti join (from readings where mean is null) using (cell, stage, load, metric)
	where isfinite(value) and at_ns >= 0
	group by cell, metric, load, at_ns * 60 // length_ns
	order by at_s`
}

// Energy is a point whose power was measured: at the wall, by the cards' own counters, or both.
type Energy struct {
	OfCell
	StageLoad
	Wall  Power `col:"wall_"`
	Cards Power `col:"device_"`
}

// Power is what was drawn, and the work done for it.
type Power struct {
	Watts *float64 `col:"watts"`
	Economy
}
