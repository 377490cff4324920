package pipeline

import (
	"context"
	"io"

	"assay/internal/deploy/node"
)

// RunMember is what a job of several nodes runs on one of them, for each of its servers. The program that Options.Program
// names calls it for the argument "member", with its three standard streams, and exits with the status.
func RunMember(ctx context.Context, stdin io.Reader, stdout, stderr io.Writer) (status int) {
	return node.Serve(ctx, stdin, stdout, stderr)
}
