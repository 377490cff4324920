package telemetry

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"assay/internal/deploy/telemetry/gpu"
)

// Cards polls the cards in use, of which there must be some. Server lists the server's processes.
func Cards(open func() (gpu.Driver, error), use gpu.Use, server func() []int32) Source {
	var indexes []int
	for _, card := range use.Cards {
		indexes = append(indexes, card.Index)
	}
	var driver gpu.Driver
	read := func(context.Context) (readings []Reading, err error) {
		if driver == nil {
			if driver, err = open(); err != nil {
				return nil, err
			}
		}
		cards, err := driver.Cards(indexes...)
		if err != nil {
			// The energy of some of the cards would pass for that of all.
			return nil, err
		}
		pids := server()
		for _, card := range cards {
			if card.PIDs != nil {
				card.Values["gpu_other_processes"] = float64(use.Others(card, pids))
			}
			for _, metric := range slices.Sorted(maps.Keys(card.Values)) {
				if !slices.ContainsFunc(cards, func(c gpu.Card) bool { _, ok := c.Values[metric]; return !ok }) || !additive(metric) {
					readings = append(readings, Reading{Metric: metric, Device: strconv.Itoa(card.Index), Value: card.Values[metric]})
				}
			}
		}
		return readings, nil
	}
	return Source{Name: "the cards", Read: read, Close: func() {
		if driver != nil {
			driver.Close()
		}
	}}
}

// additive metrics are summed over the cards, so they are kept only if every card gives them.
func additive(metric string) bool { return metric == "gpu_energy_j" || metric == "gpu_power_w" }
