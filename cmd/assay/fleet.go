package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/demand"
	"assay/internal/lib/charset"
	"assay/internal/lib/words"
	"assay/internal/result"
	"assay/internal/view"
)

func fleetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fleet [RUN] --demand FILE",
		Short: "Say how many copies of each cell your traffic takes, and their bill",
		Long: `Sizes each eligible cell for a file of requests over time, and gives its bill for the file's span:
fixed at the peak's copies, and scaled each hour. It measures and stores nothing.
` + runHelp,
		Example: "  assay fleet --demand requests.csv\n  assay fleet HEAD --demand requests.csv --workload chat --headroom 0.3 --format csv",
		Args:    arguments(0, 1),
	}
	storeFlag, format, flags := addStoreFlag(cmd), formatFlag(cmd), cmd.Flags()
	file := demand.Options{Encoding: charset.Flag("")}
	path := flags.String("demand", "", "the `FILE` of requests by the hour, or by any other step")
	headroom := flags.Float64("headroom", 0.2, "the `SHARE` to add to each hour's requests")
	flags.StringVar(&file.Workload, "workload", "", "the `NAME` of the workload whose demand it is")
	flags.StringVar(&file.TimeColumn, "time", "", "the `COLUMN` of times, if its name is unusual")
	flags.StringVar(&file.RequestsColumn, "requests", "", "the `COLUMN` of requests, if its name is unusual")
	flags.DurationVar(&file.Step, "step", 0, "how `LONG` a row lasts, such as 5m (default: as the times show)")
	flags.StringVar(&file.Encoding.Name, "encoding", "", "the `NAME` of the file's encoding, such as windows-1252 (default UTF-8)")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case *path == "":
			return usageError(cmd, errors.New("name a file of requests by the hour with --demand"))
		case !(*headroom >= 0 && *headroom < 10):
			return fmt.Errorf("--headroom is a share from 0 to below 10, such as 0.2 for 20 %%, and not %v", *headroom)
		case flags.Changed("step") && (file.Step < time.Second || file.Step > 366*24*time.Hour):
			return fmt.Errorf("--step is from a second to a year, and not %v", file.Step)
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return storeFlag.lookAt(cmd, args, func(run *artifacts.Run) (err error) {
			fleet := view.Fleet{Headroom: *headroom}
			if fleet.Run, err = result.ReadRun(cmd.Context(), queryOf(run)); err != nil {
				return err
			}
			for _, w := range fleet.Run.Workloads {
				file.Workloads = append(file.Workloads, w.Name)
			}
			if fleet.Demands, err = demand.Read(*path, file); err != nil {
				return err
			}
			if fleet.Rows, err = result.ReadFleet(cmd.Context(), queryOf(run), fleet.Demands, fleet.Headroom); err != nil {
				return err
			}
			return printFleet(cmd, format, run, fleet)
		})
	}
	return cmd
}

func printFleet(cmd *cobra.Command, format *format, run *artifacts.Run, fleet view.Fleet) error {
	if !format.forMachines() {
		return format.terminal().Render(cmd.OutOrStdout(), view.OfFleet(fleet))
	}
	table, err := result.ReadFleetTable(cmd.Context(), queryOf(run), fleet.Demands, fleet.Headroom)
	if err != nil {
		return err
	}
	warnIfRetracted(cmd, run)
	for _, note := range fleet.Notes() {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", words.Printable(note))
	}
	return render.Write(cmd.OutOrStdout(), format.name, (*artifacts.Table)(table))
}
