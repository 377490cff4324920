package experiment

// An entry of `matrix.hardware`.
#Hardware: {
	name: #Name
	// The kind of card. Each word must be in the card's name, whole and in any case: "A100 80GB" fits NVIDIA
	// A100-SXM4-80GB, and "A10" does not.
	accelerator?: string
	// How many cards a cell's servers get together, on all its nodes. A machine may have more.
	count: *1 | #Count
	// The provider's name for the machine, for the record.
	instance?: string
	// The price is for a machine that can be taken away. Adds a caveat.
	interruptible?: bool
	// Hardware in "preview", or for research, development or internal use ("rdi"), is measured but never chosen.
	availability?: "available" | "preview" | "rdi"
	// Without a price a cell is measured, but not ranked.
	price?: #Price
	// A power meter. A rating such as `tdp` or `watts` is refused: it is not a measurement.
	power?: #Power

	// With this, even empty, each cell runs as a Slurm job. Its fields are sbatch's long options without their dashes,
	// as in `{partition: "gpu", gpus: 1}`. A switch takes `true` or `false`. With `nodes`, a deployment spans that many.
	slurm?: [string]: string | int | bool
	// With this, each cell runs as a Kubernetes Job.
	kubernetes?: #Kubernetes
	#NoRating
}

// The pod that runs a cell's server and its load.
#Kubernetes: {
	// An image that has the engine's program on its PATH, such as "vllm/vllm-openai:v0.16.0". Its entry point is not used.
	image!: string & !=""
	// Default: the kubeconfig's current one.
	context?: string & !=""
	// Default: the context's.
	namespace?: string & !=""
	// The path in the pod of this same version of `assay`. Default: the running one is copied in, with `kubectl exec`.
	program?: string & !=""
	// What the cluster calls a card. The pod asks for `count` of them if the hardware has an `accelerator`, a `count`
	// above 1 or this field, unless the server is attached or simulated. Default: "nvidia.com/gpu".
	cardResource?: string & !=""
	// The cores that the pod asks for, such as 8 or "500m". It is not held to them.
	cpu?: number & >0 | string & !=""
	// The memory that the pod asks for and is held to, such as "64Gi".
	memory?: string & !=""
	// The labels that the node must have.
	nodeSelector?: [string]: string
	// What else the node may run: no other cell ("apart"), anything ("shared"), or, on your word, nothing
	// ("dedicated"). All but the last add a caveat. Default: "apart".
	node?: "apart" | "shared" | "dedicated"
	// Volumes, by their path in the pod, as in `"/models": persistentVolumeClaim: claimName: "models"`.
	mounts?: [string]: {...}
	// Secrets of yours, whose keys become variables in the pod.
	secrets?: [...string]
	// The pod's service account.
	serviceAccount?: string & !=""
	// Whether the pod gets your S3 variables and those that `apiKeyEnv` and `headersEnv` name. Default: true.
	copyCredentials?: bool
	// How long a pod that fits no node, or cannot be set up, is waited for. Default: "10m".
	patience?: #Duration
	// Labels for the Job and its pod.
	labels?: [string]: string
	// Annotations for the Job and its pod.
	annotations?: [string]: string
	// Any other fields of the pod's spec, such as `tolerations` or `imagePullSecrets`. They are laid over assay's, whose
	// container is named "assay".
	pod?: {...}
}

// A meter on the whole system, for energy at the wall. Give exactly one of `command` and `log`. The other fields
// describe the log.
#Power: {
	// A program that prints watts, either once or line after line. No shell reads it.
	command?: [string, ...string]

	// A CSV file that the meter keeps adding to, with a clock time and the power in each row.
	log?: string & !=""
	// The columns of the date and time (or a Unix time), and of real power. Default: those named like timestamp,
	// datetime or time, and like power, active power or watts. Energy (kWh) and apparent power (VA) are refused.
	columns?: {time?: string, power?: string}
	// The log's encoding, if it is not UTF-8.
	encoding?: #Encoding
	// The unit of Unix times. Default: told from their size.
	timeUnit?: "s" | "ms" | "us" | "ns"
	// The zone of times that have none, such as "Europe/Paris". Default: UTC if the column's name says so, else this
	// machine's.
	timeZone?: string
	// Default: the unit in the column's name, else watts. Bare numbers that stay under 20 need it.
	unit?: "W" | "kW" | "mW"
	// How long to wait after a trial for its rows. Default: "10s".
	lag?: #Duration
	#NoRating
}

// Fields of such names are refused, with the reason.
#NoRating: {
	[=~"(?i)tdp|tgp|tbp|watt|rating|^rated|nameplate|^psu|supply|^(max|peak|nominal)_?power|^(power_?)?k?w$|^power_?(limit|cap|draw)"]:
		error("a TDP or supply rating is a limit, not what the system drew; remove it, or name a meter with power.command or power.log")
}

// The price of the whole system. Give one of three kinds: by the hour, by ownership, or by the token.
#Price: {
	// The rent for an hour.
	perHour?: number & >=0
	// Ownership. An hour costs (purchase / lifetimeYears + overheadPerYear) / 8,766 + powerKW × pue × perKWh.
	owned?: {
		// What the system cost.
		purchase!: number & >=0
		// The years over which that is written off.
		lifetimeYears!: number & >0
		// The mean draw that you assume. It goes with `perKWh`, and never becomes an energy figure.
		powerKW?: number & >=0
		// The price of electricity.
		perKWh?: number & >=0
		// The facility's power over the system's.
		pue: *1 | number & >=1
		// Space, staff and support.
		overheadPerYear: *0 | number & >=0
	}
	// The price of a million input tokens. A request costs what the mean valid request at capacity does.
	perMillionInput?: number & >=0
	// The price of a million input tokens that the server read from its cache. Default: that of other input.
	perMillionCachedInput?: number & >=0
	// The price of a million output tokens.
	perMillionOutput?: number & >=0
	// All the prices of an experiment share one currency.
	currency: *"USD" | string
	// Whether this is a list price or the one that you pay.
	basis?: "list" | "paid"
}
