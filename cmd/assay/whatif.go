package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/result"
	"assay/internal/view"
)

func whatIfCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "whatif [RUN]",
		Short: "Show a run's decision under another price, SLO or utilization",
		Long: `Judges a run's raw rows under other terms, by the run's own SQL, and says at which prices the winner changes.
It measures and stores nothing. As CSV or JSON it prints the decision table.
` + runHelp,
		Example: "  assay whatif --price h100=2.49\n  assay whatif --e2e 800ms --utilization 0.6",
		Args:    arguments(0, 1),
	}
	storeFlag, format, terms := addStoreFlag(cmd), formatFlag(cmd), addTermsFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return storeFlag.lookAt(cmd, args, func(run *artifacts.Run) error {
			supposed, err := run.WhatIf(cmd.Context(), *terms)
			if err != nil {
				return err
			}
			defer supposed.Close()
			if format.forMachines() {
				decision, err := result.ReadDecisionTable(cmd.Context(), queryOf(supposed))
				if err != nil {
					return err
				}
				warnIfRetracted(cmd, run)
				return render.Write(cmd.OutOrStdout(), format.name, (*artifacts.Table)(decision))
			}
			found, err := result.ReadRun(cmd.Context(), queryOf(supposed))
			if err != nil {
				return err
			}
			return format.terminal().Render(cmd.OutOrStdout(), view.Conclusion(found))
		})
	}
	return cmd
}

func addTermsFlags(cmd *cobra.Command) *artifacts.Terms {
	terms, flags := &artifacts.Terms{PerHour: map[string]float64{}, Limits: map[string]time.Duration{}}, cmd.Flags()
	flags.Func("price", "a price by the hour in the run's currency, as `HARDWARE=N`; may be repeated", func(text string) error {
		at := strings.LastIndex(text, "=")
		price, err := strconv.ParseFloat(text[at+1:], 64)
		if at <= 0 || err != nil {
			return errors.New("write the hardware's name and its price by the hour, such as h100=2.49")
		}
		if _, given := terms.PerHour[text[:at]]; given {
			return fmt.Errorf("%s has a price already", text[:at])
		}
		terms.PerHour[text[:at]] = price
		return nil
	})
	for _, metric := range []string{"e2e", "ttft", "tpot", "stall"} {
		flags.Func(metric, "the SLO's `LIMIT` on "+metric+", such as 500ms", func(text string) (err error) {
			if terms.Limits[metric], err = time.ParseDuration(text); err != nil {
				return errors.New("write a time with its unit, such as 200ms or 1.5s")
			}
			return nil
		})
		completeFlag(cmd, metric, oneOf())
	}
	flags.Func("utilization", "the `SHARE` of its capacity that a server uses, such as 0.8", func(text string) (err error) {
		if terms.Utilization, err = strconv.ParseFloat(text, 64); err != nil || terms.Utilization == 0 {
			return errors.New("write a share above 0 and at most 1, such as 0.8")
		}
		return nil
	})
	completeFlag(cmd, "utilization", oneOf())
	return terms
}
