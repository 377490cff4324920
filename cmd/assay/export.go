package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/crypto/ssh"

	"assay/artifacts"
)

func exportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export [RUN] -o FILE",
		Short: "Pack a run into one archive that anyone can audit",
		Long: `Writes a finished run, its retractions and a list of the store's other runs of the same experiment
as a .tar.gz, and prints the run's digest. Publish the digest apart from the archive, or sign the
archive: hashes alone show damage, but not who made the rows.
` + runHelp,
		Example: "  assay export -o run.tar.gz\n  assay export latest -o run.tar.gz --sign ~/.ssh/id_ed25519",
		Args:    arguments(0, 1),
	}
	storeFlag := addStoreFlag(cmd)
	output := cmd.Flags().StringP("output", "o", "", "write to this `FILE`")
	key := cmd.Flags().String("sign", "", "sign with this OpenSSH `KEY` file: private, or public if ssh-agent holds it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *output == "" {
			return usageError(cmd, errors.New("-o must name the archive"))
		}
		if strings.EqualFold(filepath.Ext(*output), ".zip") {
			return fmt.Errorf("%s: an archive is no zip file; end its name in .tar.gz", *output)
		}
		return storeFlag.withRun(args, func(_ *artifacts.Store, run *artifacts.Run) (err error) {
			var signer ssh.Signer
			if cmd.Flags().Changed("sign") {
				keys := keyring{cmd: cmd}
				defer keys.close()
				if signer, err = keys.signer(*key); err != nil {
					return fmt.Errorf("--sign: %w", err)
				}
			}
			var digest string
			if err := writeOutput(*output, args, func(w io.Writer) error {
				digest, err = run.Export(cmd.Context(), w, signer)
				return err
			}); err != nil {
				return err
			}
			warnIfRetracted(cmd, run)
			out := cmd.OutOrStdout()
			if *output == "/dev/stdout" {
				out = cmd.ErrOrStderr()
			}
			fmt.Fprintf(out, "exported run %s to %s\ndigest %s\n", run.Info.RunID, *output, digest)
			if signer != nil {
				fmt.Fprintln(out, "signed with", ssh.FingerprintSHA256(signer.PublicKey()))
			}
			return nil
		})
	}
	return cmd
}
