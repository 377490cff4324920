// The shape of an experiment file. To check one with the stock tool:
//
//	assay schema > schema.cue && cue vet -c schema.cue experiment.cue
package experiment

import "time"

#Experiment: {
	name!:        #Name
	description?: string
	seed:         *1 | int & >=-9223372036854775808 & <=9223372036854775807
	margin:       *0.02 | number & >=0 & <1 // relative gaps below this never matter
	notes: [...string] // your own caveats, printed with every result

	slo!: #SLO & {percentile: *95 | _, maxFailureRate: *0.01 | _}

	matrix!: {
		model!: [N=#Name]: #Model & {name: N}
		precision!: [N=#Name]: #Precision & {name: N}
		serving!: [N=#Name]: #Serving & {name: N, engine!: or([for n, _ in engines {n}])}
		hardware!: [N=#Name]: #Hardware & {name: N}
		workload!: [N=#Name]: #Workload & {name: N}
	}

	// What runs today; the other cells are compared with it, workload by workload.
	// Name every axis that has several entries.
	baseline?: {
		for axis in ["model", "precision", "serving", "hardware"] {
			let names = [for n, _ in matrix[axis] {n}]
			if len(names) > 1 {(axis)!: or(names)}
			if len(names) == 1 {(axis): names[0]}
		}
	}

	// Every combination of the axes. Refine them with `cells: [_]: C={...}`.
	cells: {
		for m in matrix.model for p in matrix.precision for s in matrix.serving
		for h in matrix.hardware for w in matrix.workload {
			"\(m.name)/\(p.name)/\(s.name)/\(h.name)/\(w.name)": #Cell & {
				model: m, precision: p, serving: s, hardware: h, workload: w
			}
		}
	}

	// The engine library, and any engine that you add to it.
	engines: [#Name]: #Engine
	engines: {for name, engine in #Library {(name): engine}}

	// One window of load, as warm, noise and sweep use it.
	trial: {
		duration:  *"60s" | #Duration
		requests?: #Count // a trial is this many requests instead of a duration
		warmup:    *"10s" | #Duration
		timeout:   *"120s" | #Duration // for each request
	}

	stages: {
		cold: {
			starts: *3 | #Count // samples of each kind
			idle:   *"30s" | #Duration
		}
		noise: {
			repeats: *5 | int & >=2 & <=1000
			prompts: *200 | 0 | #Count // at most; 0 leaves out the output passes
		}
		sweep: {
			search:   *true | bool
			maxLoad?: #Load // 1024 for a launched server; an attached one needs this or the workload's sweep
		}
		quality: [#Name]: #Quality
		cost: {
			utilization:    *1 | number & >0 & <=1
			demandPerHour?: number & >0 // requests, for replicas and monthly spend
		}
		composite: {
			edges: *[32, 128, 512, 2048] | [...#Count] // inclusive upper bounds; a last bucket takes the rest
			// Output-length distributions to weigh by, beside the workload's own, which is named "workload".
			// Each has either weights, one for each bucket, or a trace.
			mixes: [#Name]: {
				weights?: [...number & >=0]
				trace?:   string
				columns?: {input?: string, output?: string}
			}
		}
	}

	// Hard constraints beside the SLO and the quality floors.
	require: {
		contextLength?:  #Count
		memoryHeadroom?: number & >0 & <1
	}

	// The run stops, resumable, when it has used either.
	budget: {
		duration?: #Duration
		money?:    number & >0
	}
}

#Name:     =~"^[A-Za-z0-9][A-Za-z0-9_.-]*$"
#Duration: time.Duration
#Count:    int & >0 & <=100_000_000
#Load:     number & >0 & <=100_000 // streams; requests/s in "server"; samples per query in "multi-stream"
#Revision: string & !="" & !="latest" & !="main" & !="master"
#Flags: [string]: string | number | bool | [...string | number] // true: the bare flag; false: left out

#SLO: {
	percentile?:     number & >0 & <100
	maxFailureRate?: number & >=0 & <1

	// At least one limit.
	e2e?:   #Duration
	ttft?:  #Duration
	tpot?:  #Duration
	stall?: #Duration
}

#Cell: {
	model:     #Model
	precision: #Precision
	serving:   #Serving
	hardware:  #Hardware
	workload:  #Workload
	skip:      *false | bool
	flags:     #Flags // after the precision's and the serving entry's

	// What is loaded, when it is not the model's own repo: either a repo and a revision,
	// or the path of a local file, which is recorded by hash.
	checkpoint?: {repo?: string, revision?: #Revision, path?: string}
}

#Model: {
	name:      #Name
	repo!:     string
	revision!: #Revision
	servedAs?: string // the name sent in requests; default: what the server lists
}

#Precision: {
	name:    #Name  // a label
	format?: string // held against what the server loaded; default: the name, if that is a known format
	flags:   #Flags
}

#Serving: {
	name:    #Name
	engine!: string
	url?:    string // attach to a running server; without it the server is launched
	command?: [string, ...string] // replaces the engine's command: "{port}" is filled in, and only flags are appended
	wrap?: [...string] // goes before the command, such as docker run; "{port}" is filled in
	flags: #Flags
	env: [string]: string
	startTimeout: *"10m" | #Duration // how long a launched server may take to become ready
	api:          *"chat" | "completions"
	apiKeyEnv?:   string // the name of a variable, never the key
	forceLength?: bool   // default: the engine's
	body: {...} // extra request fields
}

#Hardware: {
	name:           #Name
	accelerator?:   string      // must be part of the detected card's name
	count:          *1 | #Count // cards used, which may be fewer than the machine has
	instance?:      string
	interruptible?: bool
	availability?:  "available" | "preview" | "rdi"
	price?:         #Price
	slurm?: [string]: string | int | bool // sbatch options; present: the cell runs as a Slurm job
}

// One basis: by the hour for the whole system under test, by ownership, or by the token.
#Price: {
	perHour?: number & >=0
	owned?: {
		purchase!:       number & >=0
		lifetimeYears!:  number & >0
		powerKW?:        number & >=0     // mean draw; goes with perKWh
		perKWh?:         number & >=0
		pue:             *1 | number & >=1 // the facility's power over the system's
		overheadPerYear: *0 | number & >=0 // space, staff, support
	}
	perMillionInput?:  number & >=0
	perMillionOutput?: number & >=0
	currency:          *"USD" | string
	basis?:            "list" | "paid"
}

#Workload: {
	name: #Name

	// Exactly one of these three. Paths are relative to the experiment file.
	trace?:   string // lengths and arrival times
	prompts?: string // real prompts or conversations
	synthetic?: {input!: #Lengths, output!: #Lengths}

	columns?:   #TraceColumns
	timeUnit?:  "s" | "ms" | "us" | "ns" // of a trace's times, when they are numbers
	maxInput?:  #Count // longer rows are clipped, and a caveat says how many
	maxOutput?: #Count
	prefix:     *"keep" | "unique" // keep the workload's own prefix sharing within a trial, or share nothing
	scenario:   *"concurrent" | "server" | "offline" | "single-stream" | "multi-stream"
	arrivals:   *"poisson" | "constant" | "gamma" | "trace" // in "server"
	load?:      #Load                                       // the everyday load; default 8, but 1 in "server"
	sweep?: [#Load, ...#Load] // default: found by doubling
	slo?: #SLO // its limits replace the experiment's; percentile and maxFailureRate are inherited
}

// For a trace whose columns do not have the usual names.
#TraceColumns: {input?: string, output?: string, time?: string}

// A fixed length, or lengths with their shares.
#Lengths: #Count | [#Share, ...#Share]
#Share: {tokens!: #Count, weight: *1 | number & >0}

#Quality: {
	dataset!: string
	columns?: {prompt?: string, expected?: string} // when they do not have the usual names
	scorer:   *"exact" | "contains" | "number" | "choice" | "regex" | "rougeL" | "json" | "command" | "file"
	pattern?: string // for "regex"
	command?: [string, ...string] // for "command": the program that scores
	workloads?: [#Name, ...#Name] // default: all
	items?:         #Count // the first so many; default: all
	maxOutput:      *256 | #Count
	floor?:         number & >=0 & <=1 // lowest acceptable score
	relativeFloor?: number & >0        // the same, as a share of the baseline's score
}
