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
		requests?: #Count // a trial is this many requests (with conversations, at least) instead of a duration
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
			search: *true | bool
			// A cell that cannot win is not confirmed, and cells that differ only in workload share one launch.
			shortcuts: *true | bool
			maxLoad?:  #Load // 1024 for a launched server; an attached one needs this or the workload's sweep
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
#Revision: string & !="" & !~"(?i)^(latest|main|master|head|refs/heads/.*)$"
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
