// The shape of an experiment file. To check one with the stock tool:
//
//	assay schema > schema.cue && cue vet -c schema.cue experiment.cue
package experiment

import "time"

// The top level of an experiment file. Paths are relative to the experiment.
#Experiment: {
	// The name that its runs are listed under.
	name!: #Name
	// What the experiment asks, in your words.
	description?: string
	// Decides the lengths and arrivals, which are the same for every cell.
	seed: *1 | int & >=-9223372036854775808 & <=9223372036854775807
	// A relative gap below this never counts as a difference.
	margin: *0.02 | number & >=0 & <1
	// Your own caveats, printed with every result.
	notes: [...string]

	// The latency budget. Every experiment needs one, though the "offline" scenario applies no latency limit.
	slo!: #SLO & {percentile: *95 | _, maxFailureRate: *0.01 | _}

	// The five axes. Each combination of their entries is a cell, and there may be 20,000.
	matrix!: {
		// The models and revisions.
		model!: [N=#Name]: #Model & {name: N}
		// The number formats of the weights.
		precision!: [N=#Name]: #Precision & {name: N}
		// The servers and their settings.
		serving!: [N=#Name]: #Serving & {name: N, engine!: or([for n, _ in engines {n}])}
		// The machines and their prices.
		hardware!: [N=#Name]: #Hardware & {name: N}
		// The kinds of traffic.
		workload!: [N=#Name]: #Workload & {name: N}
	}

	// What runs today. The other cells are compared with it, workload by workload. Give `model`, `precision`,
	// `serving` or `hardware` for each of those axes that has several entries.
	baseline?: {
		for axis in ["model", "precision", "serving", "hardware"] {
			let names = [for n, _ in matrix[axis] {n}]
			if len(names) > 1 {(axis)!: or(names)}
			if len(names) == 1 {(axis): names[0]}
		}
	}

	// Every combination of the axes, each a #Cell. Refine them with `cells: [_]: C={...}`.
	cells: {
		for m in matrix.model for p in matrix.precision for s in matrix.serving
		for h in matrix.hardware for w in matrix.workload {
			"\(m.name)/\(p.name)/\(s.name)/\(h.name)/\(w.name)": #Cell & {
				model: m, precision: p, serving: s, hardware: h, workload: w
			}
		}
	}

	// The built-in engines, and any that you add.
	engines: [#Name]: #Engine
	engines: {for name, engine in #Library {(name): engine}}

	// The built-in routers, and any that you add.
	routers: [#Name]: #Router
	routers: {for name, router in #Routers {(name): router}}

	// One window of load, as the warm, noise and sweep stages use it. With conversations its `duration`, `requests`
	// and `warmup` are minimums.
	trial: {
		// The length of the measured window.
		duration: *"60s" | #Duration
		// Measure this many requests instead of a duration, and at least one for each stream.
		requests?: #Count
		// How long the load runs before the window opens.
		warmup: *"10s" | #Duration
		// A request that has not ended after this long has failed.
		timeout: *"120s" | #Duration
	}

	stages: {
		cold: {
			// How many first requests to time after a launch, and after idleness.
			starts: *3 | #Count
			// How long the server is left idle.
			idle: *"30s" | #Duration
		}
		noise: {
			// How many launches measure the noise, and how many confirm a capacity. "server" takes twice as many.
			repeats: *5 | int & >=2 & <=1000
			// For an attached server, which cannot be launched again: the least time from the start of one repeat to that
			// of the next. Default: twice a trial's length.
			spacing?: #Duration
			// The most prompts that are sent again to see whether outputs change. With 0, none are.
			prompts: *200 | 0 | #Count
		}
		sweep: {
			// Bisect for the capacity, and confirm it by repeats.
			search: *true | bool
			// Do not confirm a cell that cannot win, and let cells that differ only in workload share one launch.
			shortcuts: *true | bool
			// The highest load that a sweep doubles to: 1024 by default for a launched server. An attached server
			// needs this or the workload's `sweep`, and is never loaded past it.
			maxLoad?: #Load
			// Try each cell only until it is shown that it cannot win, and measure the finalists alone in full.
			race?: bool
			// For an attached server: end each cell's provision, search and confirmation within this time, as `assay try`
			// does. Trials are then as long as the time allows, and the load is taken off when the server refuses it.
			within?: #Duration
		}
		// Question sets that each cell answers.
		quality: [#Name]: #Quality
		// Sets of prompts on which each cell's next tokens are held against the baseline's.
		fidelity?: [#Name]: #Fidelity
		cost: {
			// The share of its capacity that you expect a server to use.
			utilization: *1 | number & >0 & <=1
			// Requests an hour. Adds the replicas and monthly spend that they take.
			demandPerHour?: number & >0
		}
		composite: {
			// The inclusive upper bounds of the buckets of output length. A last bucket takes the rest.
			edges: *[32, 128, 512, 2048] | [...#Count]
			// Other mixes of output lengths to predict latency for. The workload's own mix is named "workload". Give
			// either `weights` or a `trace`.
			mixes: [#Name]: {
				// One weight for each bucket.
				weights?: [...number & >=0]
				// A trace whose output lengths give the weights.
				trace?: string
				// The trace's columns, if their names are unusual.
				columns?: {input?: string, output?: string}
				// The trace's encoding, if it is not UTF-8.
				encoding?: #Encoding
			}
		}
	}

	// What a cell must have to be chosen, beside the SLO and the quality floors.
	require: {
		// The shortest acceptable context, in tokens.
		contextLength?: #Count
		// The share of memory that must stay free at capacity.
		memoryHeadroom?: number & >0 & <1
	}

	// The run stops when it has used either, and can be resumed.
	budget: {
		// Time, over the run and all its resumes, start-up included.
		duration?: #Duration
		// Money, counted in the same way, in the prices' currency.
		money?: number & >0
	}
}

// The name of an entry, such as `batch64`.
#Name: =~"^[A-Za-z0-9][A-Za-z0-9_.-]*$"

// A time with its unit, such as "500ms" or "1h30m".
#Duration: time.Duration

// The encoding of a text file that has no byte-order mark, by its name in the WHATWG Encoding Standard. Excel's plain
// CSV is "windows-1252" in western Europe and the Americas.
#Encoding: string & !=""

// A positive whole number.
#Count: int & >0 & <=100_000_000

// A number of streams. In "server" it is requests a second, and in "multi-stream" samples in a query.
#Load: number & >0 & <=100_000

// A commit or a tag. A name that moves, such as "main", is refused.
#Revision: string & !="" & !~"(?i)^(latest|main|master|head|refs/heads/.*)$"

// A server's command-line flags. `true` gives the bare flag, and `false` leaves it out.
#Flags: [string]: string | number | bool | [...string | number]

// The latency budget. Give at least one of the four limits.
#SLO: {
	// The percentage of requests that must be inside each limit. Default: 95.
	percentile?: number & >0 & <100
	// The share of requests that may fail. Default: 0.01.
	maxFailureRate?: number & >=0 & <1

	// The limit on the time to the end of the reply.
	e2e?: #Duration
	// The limit on the time to the first token.
	ttft?: #Duration
	// The limit on the mean time for each later token.
	tpot?: #Duration
	// The limit on the longest gap within a reply.
	stall?: #Duration
}

// One combination of the axes.
#Cell: {
	// Filled in from the matrix.
	model: #Model
	// Filled in from the matrix.
	precision: #Precision
	// Filled in from the matrix.
	serving: #Serving
	// Filled in from the matrix.
	hardware: #Hardware
	// Filled in from the matrix. A cell may differ from its rivals only in `load` and `sweep`.
	workload: #Workload
	// Leave the cell out.
	skip: *false | bool
	// Passed after the precision's and the serving entry's. A later value replaces an earlier one.
	flags: #Flags

	// What is loaded, when it is not the model's own repo: either a repo and a revision, or the path of a local file,
	// which is recorded by hash.
	checkpoint?: {repo?: string, revision?: #Revision, path?: string}
}

// An entry of `matrix.model`.
#Model: {
	name: #Name
	// Where the model comes from, such as "meta-llama/Llama-3.1-8B-Instruct".
	repo!: string
	// The pinned revision.
	revision!: #Revision
	// The name that requests carry. Default: the one that the server lists.
	servedAs?: string
}

// An entry of `matrix.precision`.
#Precision: {
	name: #Name
	// Checked against what the server loaded. Default: the name, if that is a known format.
	format?: string
	// The server's flags that select this precision.
	flags: #Flags
}

// A question set, in `stages.quality`. With both kinds of floor, the higher applies.
#Quality: {
	// The file of questions and expected answers.
	dataset!: string
	// The file's columns, if their names are unusual.
	columns?: {prompt?: string, expected?: string}
	// The file's encoding, if it is not UTF-8.
	encoding?: #Encoding
	// How an answer is scored.
	scorer: *"exact" | "contains" | "number" | "choice" | "regex" | "rougeL" | "json" | "toolCall" | "schema" | "command" | "file"
	// For the "toolCall" scorer: the file of accepted calls, by the question's id. Default: each question's own row has them.
	answers?: string & !=""
	// For the "schema" scorer: whether each row's schema is also sent as the response format. Default: true.
	sendSchema?: bool
	// For the "regex" scorer: the pattern, in RE2's syntax.
	pattern?: string
	// For the "command" scorer: the program and its arguments.
	command?: [string, ...string]
	// The workloads whose cells answer it. Default: all.
	workloads?: [#Name, ...#Name]
	// Use only the first so many questions. Default: all.
	items?: #Count
	// The cap on an answer's tokens. Reasoning counts against it.
	maxOutput: *256 | #Count
	// The lowest acceptable score.
	floor?: number & >=0 & <=1
	// The lowest acceptable share of the baseline's score.
	relativeFloor?: number & >0
}
