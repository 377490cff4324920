package result

import (
	"context"

	"assay/internal/row"
)

// These are what a race asks. They read stored tables alone, so that an audit can ask the same of a sealed run.

// RacePoint is a point as a race reads it.
type RacePoint struct {
	Cell     string  `col:"cell"`
	Stage    string  `col:"stage"`
	Load     float64 `col:"load"`
	Verdict  string  `col:"verdict"`
	PerS     float64 `col:"requests_per_s"`
	Strain   float64 `col:"strain"`
	Shaky    bool    `col:"shaky"`
	Cached   bool    `col:"cached"`
	Sample   float64 `col:"sample"`
	Launches float64 `col:"launches"`
}

// ReadRacePoints lists each cell's in order of load.
func ReadRacePoints(ctx context.Context, q row.Query) ([]RacePoint, error) {
	return read[RacePoint](ctx, q, "select *, len(trials) as launches from race_points order by cell, stage, load")
}

// Bar is a cell that is eligible to lead a race.
type Bar struct {
	Cell string  `col:"cell"`
	Cost float64 `col:"cost_per_request"`
	// DropsAbove is the cost of a request that another cell must be able to get under.
	DropsAbove float64 `col:"drops_above"`
}

// ReadBars lists them, each at the lowest price that shares its measurement.
func ReadBars(ctx context.Context, q row.Query) ([]Bar, error) {
	return read[Bar](ctx, q, `
		select cell, cost_per_request * discount as cost_per_request, drops_above * discount as drops_above
		from decision join (
			select cell, coalesce(min(s.per_hour) filter (coalesce(availability, 'available') = 'available') over (partition by coalesce(measured_as, cell))
				/ nullif(s.per_hour, 0), 1) as discount
			from spend s join declared_cells using (cell)) using (cell)
		where drops_above is not null`)
}

// HourlyPrice is that of a cell that has one.
type HourlyPrice struct {
	Cell     string  `col:"cell"`
	PerHour  float64 `col:"per_hour"`
	Currency string  `col:"currency"`
}

// ReadHourlyPrices lists them.
func ReadHourlyPrices(ctx context.Context, q row.Query) ([]HourlyPrice, error) {
	return read[HourlyPrice](ctx, q, "select cell, per_hour, currency from spend where per_hour is not null")
}

// ReadDropped names the cells that have a row in the table eliminations.
func ReadDropped(ctx context.Context, q row.Query) ([]string, error) {
	return readTexts(ctx, q, "select cell as text from eliminations")
}
