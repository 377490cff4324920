package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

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
	var shown whatIfFlags
	cmd.Flags().StringVar(&shown.workload, "workload", "", "show only the workload of this `NAME`")
	cmd.Flags().BoolVar(&shown.breakEven, "break-even", false, "print only the prices at which the winner changes, as a table")
	cmd.Flags().BoolVar(&shown.full, "full", false, "print every cell, the evidence and all caveats")
	completeFlag(cmd, "workload", storeFlag.completeAxis("workload", ""))
	completeFlag(cmd, "price", storeFlag.completeAxis("hardware", "="))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseTogether(cmd, "break-even", "full"); err != nil {
			return err
		}
		warn := func(err error) { warnOfEach(cmd, err) }
		return storeFlag.withRunTolerating(warn, args, func(run *artifacts.Run) error {
			return printWhatIf(cmd, format, run, *terms, shown)
		})
	}
	return cmd
}

// whatIfFlags choose what is shown.
type whatIfFlags struct {
	workload        string
	breakEven, full bool
}

func printWhatIf(cmd *cobra.Command, format *format, run *artifacts.Run, terms artifacts.Terms, shown whatIfFlags) error {
	ctx := cmd.Context()
	supposed, err := run.WhatIf(ctx, terms)
	if err != nil {
		return err
	}
	defer supposed.Close()
	if err := result.CheckWorkload(ctx, queryOf(supposed), shown.workload); err != nil {
		return err
	}
	if format.forMachines() || shown.breakEven {
		name := "decision"
		if shown.breakEven {
			name = "break_even"
		}
		table, err := result.ReadRowsOf(ctx, queryOf(supposed), name, shown.workload)
		if err != nil {
			return err
		}
		warnIfRetracted(cmd, run)
		return render.Write(cmd.OutOrStdout(), format.name, (*artifacts.Table)(table))
	}
	found, err := readWhatIf(ctx, run, supposed, terms, shown)
	if err != nil {
		return err
	}
	return format.terminal().Render(cmd.OutOrStdout(), view.OfWhatIf(found, shown.full))
}

func readWhatIf(ctx context.Context, run *artifacts.Run, supposed *artifacts.WhatIf, terms artifacts.Terms, shown whatIfFlags) (found *result.WhatIf, err error) {
	own, err := run.WhatIf(ctx, artifacts.Terms{})
	if err != nil {
		return nil, err
	}
	defer own.Close()
	var both errgroup.Group
	// The break-even prices take as long as all the rest, so they are sought meanwhile, unless that would read every request twice.
	priced := supposed
	if len(terms.Limits) > 0 || !run.Sealed() {
		both.SetLimit(1)
	} else if priced, err = run.WhatIf(ctx, terms); err != nil {
		return nil, err
	} else {
		defer priced.Close()
	}
	var breakEvens []result.WinnerChange
	both.Go(func() (err error) {
		found, err = result.ReadWhatIf(ctx, queryOf(supposed), queryOf(own), shown.workload, shown.full)
		return err
	})
	both.Go(func() (err error) {
		breakEvens, err = result.ReadBreakEvens(ctx, queryOf(priced), shown.workload)
		return err
	})
	if err := both.Wait(); err != nil {
		return nil, err
	}
	found.BreakEvens = breakEvens
	return found, nil
}

// completeAxis offers the names on one axis of the run that the command line names, each with a suffix after which more is typed.
func (s *storeFlag) completeAxis(axis, suffix string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		offers, directive := s.completeFrom(&append(args, "latest")[0], func(cmd *cobra.Command, run *artifacts.Run) ([]string, error) {
			return result.ReadAxis(cmd.Context(), queryOf(run), axis)
		})(cmd, args, typed)
		for i := range offers {
			offers[i] += suffix
		}
		if suffix != "" {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return offers, directive
	}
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
