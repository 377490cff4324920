package experiment

// An entry of `stages.fidelity`. It needs a baseline, and no labels.
#Fidelity: {
	// A file or a folder of prompts, read as a workload's are. Of a conversation, the first turn is asked.
	prompts!: string
	// The file's column of prompts, if its name is unusual.
	columns?: {prompt?: string}
	// The file's encoding, if it is not UTF-8.
	encoding?: #Encoding
	// The workloads whose cells are asked. Default: all but those of embeddings.
	workloads?: [string, ...string]
	// The most tokens that the baseline's answers hold. Another cell stops sooner once its verdict is clear.
	tokens: *20_000 | int & >=30 & <=1_000_000
	// The cap on each answer. It is lowered if `tokens` would not have room for 30 of them.
	maxOutput: *128 | int & >=1 & <=4096
	// A cell is eligible only if the KL of the baseline's distribution from its own is at most this, in nats a token.
	maxKL?: number & >0
	// It is eligible only if it has the baseline's top token at this share of the positions or more.
	minAgreement?: number & >0 & <1
}
