package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/internal/lib/words"
	"assay/internal/spec"
	"assay/pipeline"
)

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Check an experiment, and list its cells with the time and money they should take",
		Long: `Checks an experiment without starting anything. Files and programs that this machine lacks are
warnings here, since the run may be meant for another machine; "assay run" refuses them.
Over 50 cells are summed up axis by axis; CSV and JSON always list every cell.`,
		Args: arguments(1, 1),
	}
	flags, format := addExperimentFlags(cmd), formatFlag(cmd)
	storeFlag := addStoreFlag(cmd)
	scripts := cmd.Flags().Bool("scripts", false, "print how each Slurm job would be submitted, in place of the table")
	manifests := cmd.Flags().Bool("manifests", false, "print each Kubernetes Job as YAML, in place of the table")
	cmd.MarkFlagsMutuallyExclusive("scripts", "manifests", "format")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		experiment, err := flags.load(args[0])
		if err != nil {
			return err
		}
		flags.Progress = cmd.ErrOrStderr()
		var store *artifacts.Store
		if flags.Reuse {
			if store, err = storeFlag.open(); err != nil {
				return err
			}
		}
		estimates, preflightErrors, err := pipeline.PlanIn(cmd.Context(), store, experiment, flags.Options)
		if err != nil {
			return err
		}
		switch {
		case *scripts:
			err = slurmJobs.print(cmd.OutOrStdout(), spec.Open(experiment), estimates)
		case *manifests:
			err = kubernetesJobs.print(cmd.OutOrStdout(), spec.Open(experiment), estimates)
		case format.forMachines():
			err = render.Write(cmd.OutOrStdout(), format.name, planTable(spec.Open(experiment), estimates))
		default:
			printPlan(format.printer(cmd), spec.Open(experiment), estimates)
			printReasons(format.printer(cmd), estimates)
		}
		if preflightErrors != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), "\nwarning: here, `assay run` would refuse this experiment:")
		}
		const most = 20
		for _, problem := range preflightErrors[:min(len(preflightErrors), most)] {
			fmt.Fprintln(cmd.ErrOrStderr(), " ", words.Printable(problem.Error()))
		}
		if more := len(preflightErrors) - most; more > 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "  and", words.Count(int64(more)), "more")
		}
		return err
	}
	return cmd
}

// jobKind is how the jobs of one kind of cluster are shown.
type jobKind struct {
	name, flag, separator string
	runs                  func(spec.Hardware) bool
}

var (
	slurmJobs      = jobKind{"Slurm", "--scripts", "\n", func(h spec.Hardware) bool { return h.Slurm != nil }}
	kubernetesJobs = jobKind{"Kubernetes", "--manifests", "---\n", func(h spec.Hardware) bool { return h.Kubernetes != nil }}
)

func (k jobKind) scripts(experiment *spec.Experiment, estimates []pipeline.Estimate) (scripts []string) {
	cells := cellsByName(experiment)
	for _, e := range estimates {
		if e.Script != "" && k.runs(cells[e.Cell].Hardware) {
			scripts = append(scripts, "# "+e.Cell+"\n"+words.Printable(e.Script, '\n'))
		}
	}
	return scripts
}

func (k jobKind) print(out io.Writer, experiment *spec.Experiment, estimates []pipeline.Estimate) error {
	scripts := k.scripts(experiment, estimates)
	if scripts == nil {
		return fmt.Errorf("%s: no cell runs as a job of %s; that takes `%s` in its hardware", k.flag, k.name, strings.ToLower(k.name))
	}
	_, err := io.WriteString(out, strings.Join(scripts, k.separator))
	return err
}

func estimatedMoney(e pipeline.Estimate, d time.Duration) any {
	if e.PerHour == nil {
		return nil
	}
	return *e.PerHour * d.Hours()
}

func cellsByName(experiment *spec.Experiment) map[string]*spec.Cell {
	cells := map[string]*spec.Cell{}
	for _, c := range experiment.Cells {
		cells[c.Name] = c
	}
	return cells
}

func planTable(experiment *spec.Experiment, estimates []pipeline.Estimate) *artifacts.Table {
	t := &artifacts.Table{Columns: []string{"cell", "model", "precision", "serving", "hardware", "workload", "engine", "scenario", "slo",
		"time_low_s", "time_high_s", "money_low", "money_high", "currency", "launches", "servers",
		"full_time_low_s", "full_time_high_s", "raced_time_low_s", "raced_time_high_s", "shared_with", "reused_from", "why"}}
	cells := cellsByName(experiment)
	for _, e := range estimates {
		c := cells[e.Cell]
		var currency any
		if c.Hardware.Price != nil {
			currency = c.Hardware.Price.Currency
		}
		t.Rows = append(t.Rows, []any{c.Name, c.Model.Name, c.Precision.Name, c.Serving.Name, c.Hardware.Name, c.Workload.Name,
			c.Serving.Engine, c.Workload.Scenario, c.Workload.SLO.String(), e.Least.Seconds(), e.Most.Seconds(), estimatedMoney(e, e.Least), estimatedMoney(e, e.Most), currency, int64(e.Launches),
			int64(c.ServerCount()),
			e.InFull.Least.Seconds(), e.InFull.Most.Seconds(), e.Raced.Least.Seconds(), e.Raced.Most.Seconds(), orNull(e.SharedWith), orNull(e.ReusedFrom), orNull(e.Why)})
	}
	return t
}

// deployed is the cell's engine, and what else it takes.
func deployed(c *spec.Cell) string {
	text := c.Serving.Engine
	if n := c.ServerCount(); n > 1 {
		text += ", " + words.Plural(n, "server")
	}
	if c.Router != nil {
		text += ", router"
	}
	return text
}
