package experiment

// An entry of `matrix.workload`. Give exactly one of `trace`, `prompts` and `synthetic`. A field that cannot apply is
// refused.
#Workload: {
	name: #Name

	// A log of lengths, with or without arrival times, or of sessions. It is a file, or a folder of them.
	trace?: string
	// Real prompts, conversations or sessions, in a file or a folder.
	prompts?: string
	// Lengths that you describe, in tokens. Each turn draws its own.
	synthetic?: {
		// The tokens that a turn adds to the prompt.
		input!: #Lengths
		// The tokens of a reply. It is required, unless the `api` of every cell with this workload is "embeddings".
		output?: #Lengths
		// Each conversation opens with one of `count` shared texts of this length, on top of `input`. The text starts
		// the first user message, so it works with any chat template.
		system?: {tokens!: #Count, count: *1 | #Count}
		// The requests in each conversation.
		turns: *1 | int & >=1 & <=1000
		// Each turn holds `count` images of this size in pixels, on top of `input`. No two requests share one.
		images?: {count: *1 | int & >=1 & <=64, width!: int & >=16 & <=4096, height!: int & >=16 & <=4096}
	}

	// The file's columns, if their names are unusual: `input`, `output` and `time` of a trace, or `prompt` and
	// `output` (the cap) of prompts. `time: "none"` leaves times unread. `session` names each row's session, and
	// "none" sends every row on its own.
	columns?: #TraceColumns
	// The encoding of the file, and of `text`, if it is not UTF-8.
	encoding?: #Encoding
	// The unit of a trace's times, when they are numbers.
	timeUnit?: "s" | "ms" | "us" | "ns"
	// The part of a trace to use, counted from its first row: from `from` up to, but not at, `to`.
	slice?: {from?: #Duration, to?: #Duration}
	// The size of a trace's prefix blocks, when its rows do not show it.
	blockTokens?: #Count
	// The pause between the turns of a conversation, and in place of a session's recorded pauses. It is refused in
	// "offline" and "multi-stream". The speed trial leaves it out of conversations.
	think?: #Duration
	// The longest recorded pause of a session. A caveat says how many were cut to it. Default: "60s".
	maxThink?: #Duration
	// What a row of a session holds: what its turn adds to the history, or its whole prompt. Default: as the rows
	// suggest, with a caveat if they are lengths.
	history?: "added" | "whole"
	// The inputs in each request, where the serving entry's `api` is "embeddings". Default: 1.
	batch?: int & >=1 & <=2048
	// LoRA adapters that requests name in place of the model, each with the weight of its share. A conversation or a
	// session keeps one.
	adapters?: [string & !=""]: number & >0
	// A text file from which generated prompts are cut, in place of random words. It needs spaces between its words.
	text?: string
	// Longer prompts are clipped, and a caveat says how many.
	maxInput?: #Count
	// Longer outputs are clipped too. For real prompts it is also the cap where the file gives none, which is
	// otherwise 512.
	maxOutput?: #Count
	// Keep the workload's own shared prefixes within a trial, or share nothing.
	prefix: *"keep" | "unique"
	// The pattern of load.
	scenario: *"concurrent" | "server" | "offline" | "single-stream" | "multi-stream"
	// The gaps between arrivals in "server": exponential, equal, as bursty as `gapCV` says, or in proportion to those
	// of the rows that the window replays.
	arrivals: *"poisson" | "constant" | "gamma" | "trace"
	// For "gamma" arrivals: the gaps' standard deviation over their mean. Above 1 is burstier than Poisson. Default:
	// 2.
	gapCV?: number & >=0.01 & <=10
	// The everyday load, at which the warm and noise stages measure. Default: 8, but 1 in "server" and
	// "single-stream", and 256 in "offline".
	load?: #Load
	// The loads that the sweep tries. Default: it doubles from 1, but in "offline" it tries the everyday load alone.
	sweep?: [#Load, ...#Load]
	// Its limits replace the experiment's. `percentile` and `maxFailureRate` are inherited.
	slo?: #SLO
}

// The names of a file's columns.
#TraceColumns: {input?: string, output?: string, time?: string, prompt?: string, session?: string}

// A fixed length, a list of lengths with their weights, or a distribution.
#Lengths: #Count | [#Share, ...#Share] | #Distribution

// A distribution of lengths. It is held as 250 equally likely lengths, so nothing beyond its 99.8th percentile is
// drawn.
#Distribution: {
	// Its shape.
	distribution: *"normal" | "lognormal"
	// In tokens for both shapes, before `min` and `max` cut the tails.
	mean!: number & >=1 & <=100_000_000
	// The standard deviation, also in tokens.
	stddev!: number & >0 & <=100_000_000
	// The shortest length. Default: 1.
	min?: #Count
	// The longest length.
	max?: #Count
}

// A length and how often it is drawn, as in `{tokens: 32, weight: 3}`.
#Share: {tokens!: #Count, weight: *1 | number & >0}
