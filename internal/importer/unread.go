package importer

import (
	"slices"

	"assay/internal/lib/tabular"
	"assay/internal/lib/unread"
)

// unreadColumns are those of a table that have no role, but would change its figures.
var unreadColumns = []*unread.Rule{{
	Names:    unread.Named(`(server|serving|engine|backend|provider|endpoint|deployment|config|hardware|precision|quantization|scenario|workload|dataset|run|benchmark)(name|id)? (num)?users`),
	Distinct: true, When: unread.Varies, Noun: "value",
	Say: "their requests are pooled; if they are different benchmarks, put each in a file of its own",
}, {
	Names: unread.Named(`(is)?(warmup|cooldown)`), Count: unread.NotZero,
	Say: "those requests count as measured; delete them, or mark them in a column named phase",
}, {
	Names: unread.Named(`(is|was|has)?(failed|failure|errored|exception|cancell?ed|aborted|timedout) (is|has)error errortype`), Count: unread.NotZero,
	Say: "it is not read, so those requests may count as valid; name the column with --column error=NAME",
}, {
	Names: unread.Named(`(finish|stop)reason`),
	Count: func(_ string, v tabular.Value) int {
		normal := []string{"stop", "length", "eos", "eostoken", "endturn", "maxtokens", "stopsequence", "toolcalls", "tooluse", "functioncall", "none", "nan"}
		return unread.One(!slices.Contains(normal, tabular.Fold(v.Text)))
	},
	Say: "those replies did not end normally, but count as valid unless their status says otherwise; mark them in a column named error",
}, {
	Names: unread.Named(`(reasoning|thinking)tokens`), Count: unread.NotZero,
	Say: "it is not added to the output; add it, if the output lengths leave it out",
}, {
	Names: unread.Named(`(queue|queued|wait)(time|delay)?(s|ms|us|ns)? scheduled(at|time)?(s|ms|us|ns)?`), Count: unread.NotZero,
	Say: "latency runs from the send, so a wait in the client before that is in no figure",
}}
