// Selfbench measures the assay binary as a load generator, from outside and beside its peers or
// another build of itself, against a loopback server of known timing. README.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"assay/internal/lib/words"
)

type part struct {
	name, about string
	run         func(*bench, context.Context) error
}

var parts = []part{
	{"light", "every tool at 4 streams, where all should agree with the server", (*bench).light},
	{"64", "every tool at 64 streams", func(b *bench, ctx context.Context) error { return b.compare(ctx, 64, 6) }},
	{"1000", "every tool at 1,000 streams", func(b *bench, ctx context.Context) error { return b.compare(ctx, 1000, 3) }},
	{"wide", "assay's memory with 10,000 open streams", (*bench).wide},
	{"rate", "assay at 5,000 requests/s, for a time and for ten times that", (*bench).rate},
	{"prompts", "what building a long prompt adds to assay's TTFT", (*bench).prompts},
	{"starved", "assay's verdict when it is kept from the CPU", (*bench).starved},
}

// bench is what the parts share.
type bench struct {
	assay    assayBinary
	baseline assayBinary // "" if there is none
	rounds   int
	peers    string
	url      string
	scratch  string
	names    []string
	limit    time.Duration
	tiny     bool

	tools []tool // nil until a part needs them
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "selfbench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if len(os.Args) > 1 && os.Args[1] == floorCommand {
		return floorMain(os.Args[2:])
	}
	b, chosen, err := configure()
	if err != nil {
		return err
	}
	if b.scratch, err = os.MkdirTemp("", "assay-bench-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)

	fmt.Printf("%s/%s, %d CPUs, %s\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	var failures []error
	for _, p := range chosen {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Printf("\n%s: %s\n", p.name, p.about)
		if err := p.run(b, ctx); err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
		}
	}
	return errors.Join(failures...)
}

func configure() (b *bench, chosen []part, err error) {
	b = &bench{}
	cache, _ := os.UserCacheDir()
	all := []string{"floor", "assay"}
	for _, p := range peers {
		all = append(all, p.name)
	}
	assay := flag.String("assay", "bin/assay", "the binary to measure")
	baseline := flag.String("baseline", "", "another assay `binary`, to measure in the same rounds and to give the ratio of CPU for a chunk")
	flag.IntVar(&b.rounds, "rounds", 3, "how many times the CPU for a chunk is measured; a peer's is measured once")
	flag.StringVar(&b.peers, "peers", filepath.Join(cache, "assay", "peers"), "the folder with a venv for each peer; missing ones are installed")
	flag.StringVar(&b.url, "url", "", "another server's http://HOST:PORT, for the parts that compare tools; its clock is not known")
	flag.DurationVar(&b.limit, "limit", 4*time.Minute, "the longest that one run of a tool may take")
	flag.BoolVar(&b.tiny, "tiny", false, "sizes that show only that the bench works")
	names := flag.String("tools", strings.Join(all, ","), "the tools to compare")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: selfbench [FLAG...] [PART...]")
		for _, p := range parts {
			fmt.Fprintf(os.Stderr, "  %-8s %s\n", p.name, p.about)
		}
		flag.PrintDefaults()
	}
	flag.Parse()

	b.names = strings.Split(*names, ",")
	for _, name := range b.names {
		if !slices.Contains(all, name) {
			return nil, nil, fmt.Errorf("%q is not a tool; choose among %s", name, strings.Join(all, ", "))
		}
	}
	switch {
	case b.rounds < 1:
		return nil, nil, errors.New("-rounds must be at least 1")
	case *baseline != "" && !slices.Contains(b.names, "assay"):
		return nil, nil, errors.New("-baseline is compared with assay; add assay to -tools")
	}
	for _, name := range flag.Args() {
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if i < 0 {
			return nil, nil, fmt.Errorf("%q is not a part; -help lists them, and flags come first", name)
		}
		chosen = append(chosen, parts[i])
	}
	if chosen == nil {
		chosen = parts
	}
	if b.assay, err = findAssay(*assay); err == nil && *baseline != "" {
		b.baseline, err = findAssay(*baseline)
	}
	if err == nil {
		b.peers, err = filepath.Abs(b.peers)
	}
	return b, chosen, err
}

// size is n, or a tenth of it with -tiny.
func (b *bench) size(n int) int {
	if b.tiny {
		return max(2, n/10)
	}
	return n
}

// table lines up its rows when it is flushed.
type table struct{ *tabwriter.Writer }

func newTable(heads ...any) table {
	t := table{tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)}
	t.row(heads...)
	return t
}

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if x, ok := cell.(float64); !ok {
			texts[i] = fmt.Sprint(cell)
		} else if texts[i] = "-"; known(x) {
			texts[i] = words.Figure(x)
		}
	}
	fmt.Fprintln(t, strings.Join(texts, "\t"))
}
