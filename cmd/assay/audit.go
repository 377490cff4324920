package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"assay/artifacts"
	"assay/cmd/assay/internal/render"
	"assay/pipeline"
)

func auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit [RUN]",
		Short: "Check a run or an archive, and derive every table again",
		Long: `Checks, with no network: every file's hash; that the stored SQL is one that assay released; every
value of every table, derived again from the raw rows; the built-in quality scores; the sources,
also against their commit if this folder's repository has it; the declared prices, floors and cells
against those sources; and that no trial or request is missing, by replaying the search. It names
what was left unmeasured. Only --signers or --digest can vouch for the timings themselves. The exit
status is 1 if a check fails.
` + runHelp,
		Example: "  assay audit\n  assay audit run.tar.gz --signers allowed_signers",
		Args:    arguments(0, 1),
	}
	storeFlag, format := addStoreFlag(cmd), formatFlag(cmd)
	options := artifacts.AuditOptions{Repository: "."}
	cmd.Flags().StringVar(&options.Signers, "signers", "", "require a signature by a key in this allowed-signers `FILE`")
	cmd.Flags().StringVar(&options.Digest, "digest", "", "require the digest that export printed, in `HEX`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A script's unset variable must not turn a check off.
		for _, name := range []string{"signers", "digest"} {
			if flag := cmd.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) == "" {
				return usageError(cmd, fmt.Errorf("--%s is empty", name))
			}
		}
		store, err := storeFlag.open()
		if err != nil {
			return err
		}
		audit, err := pipeline.Audit(cmd.Context(), store, append(args, "latest")[0], options)
		if err != nil {
			return err
		}
		if format.forMachines() {
			err = render.Write(cmd.OutOrStdout(), format.name, findingsTable(slices.Concat(audit.Checks, audit.Checklist)))
		} else {
			printAudit(format.printer(cmd), audit)
		}
		if err == nil && !audit.Passed() {
			return exit{exitFailed, errors.New("the audit failed")}
		}
		return err
	}
	return cmd
}

func findingsTable(findings []artifacts.Finding) *artifacts.Table {
	table := &artifacts.Table{Columns: []string{"status", "subject", "detail"}}
	for _, f := range findings {
		table.Rows = append(table.Rows, []any{f.Status, f.Subject, f.Detail})
	}
	return table
}

func printAudit(page render.Printer, audit *artifacts.Audit) {
	verdict := "passed the audit"
	if !audit.Passed() {
		verdict = "FAILED the audit"
	} else if slices.ContainsFunc(audit.Checks, func(f artifacts.Finding) bool { return f.Subject == "retraction" }) {
		verdict += ", but it is retracted"
	} else if doubts := warnedOf(audit); doubts != nil {
		verdict += ", with warnings: " + strings.Join(doubts, ", ")
	}
	if audit.RunID == "" {
		page.Say("The run " + verdict + ".")
	} else {
		page.Say("Run " + audit.RunID + " " + verdict + ".")
	}
	page.Heading("Checks")
	printFindings(page, audit.Checks)
	if audit.Checklist != nil {
		page.Heading("What travels with the result")
		printFindings(page, audit.Checklist)
	}
}

// warnedOf names the checks that have a warning about the run itself, and not about who vouches for it.
func warnedOf(audit *artifacts.Audit) (subjects []string) {
	for _, f := range audit.Checks {
		if f.Status == "warning" && f.Subject != "signature" && f.Subject != "vouched by" && !slices.Contains(subjects, f.Subject) {
			subjects = append(subjects, f.Subject)
		}
	}
	return subjects
}

func printFindings(page render.Printer, findings []artifacts.Finding) {
	if page.Format == "md" {
		page.Table(findingsTable(findings))
		return
	}
	var status, subject int
	for _, f := range findings {
		status, subject = max(status, len(f.Status)), max(subject, len(f.Subject))
	}
	for _, f := range findings {
		if f.Detail == "" {
			fmt.Fprintf(page.W, "%-*s  %s\n", status, f.Status, f.Subject)
		} else {
			fmt.Fprint(page.W, render.Wrap(fmt.Sprintf("%-*s  %-*s  ", status, f.Status, subject, f.Subject), f.Detail))
		}
	}
}
