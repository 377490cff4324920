package experiment

#Workload: {
	name: #Name

	// Exactly one of these three. Paths are relative to the experiment file.
	trace?:   string // lengths and arrival times
	prompts?: string // real prompts or conversations
	synthetic?: {
		input!:  #Lengths // of what each turn adds
		output!: #Lengths
		system?: {tokens!: #Count, count: *1 | #Count} // shared openings, put before the input
		turns: *1 | int & >=1 & <=1000
	}

	columns?:   #TraceColumns
	timeUnit?:  "s" | "ms" | "us" | "ns" // of a trace's times, when they are numbers
	slice?: {from?: #Duration, to?: #Duration} // the part of a trace to use, from its first row
	blockTokens?: #Count // the size of a trace's prefix blocks, when its rows do not show it
	think?: #Duration // between the turns of a conversation
	maxInput?:  #Count // longer rows are clipped, and a caveat says how many
	maxOutput?: #Count // for prompts also the cap where the file gives none; default 512
	prefix:     *"keep" | "unique" // keep the workload's own prefix sharing within a trial, or share nothing
	scenario:   *"concurrent" | "server" | "offline" | "single-stream" | "multi-stream"
	arrivals:   *"poisson" | "constant" | "gamma" | "trace" // in "server"
	gapCV?: number & >=0.01 & <=10 // of gamma arrivals: the gaps' standard deviation over their mean; default 2
	load?: #Load // the everyday load; default 8, but 1 in "server" and "single-stream", and 256 in "offline"
	sweep?: [#Load, ...#Load] // default: found by doubling; in "offline", the everyday load alone
	slo?: #SLO // its limits replace the experiment's; percentile and maxFailureRate are inherited
}

// For a file whose columns do not have the usual names.
#TraceColumns: {input?: string, output?: string, time?: string, prompt?: string}

// A fixed length, lengths with their shares, or a distribution.
#Lengths: #Count | [#Share, ...#Share] | #Distribution
#Distribution: {
	distribution: *"normal" | "lognormal"
	mean!:        number & >=1 & <=100_000_000 // mean and stddev are in tokens, before min and max cut the tails
	stddev!:      number & >0 & <=100_000_000
	min?:         #Count
	max?:         #Count
}
#Share: {tokens!: #Count, weight: *1 | number & >0}
