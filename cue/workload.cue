package experiment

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
