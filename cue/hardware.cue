package experiment

#Hardware: {
	name:           #Name
	accelerator?:   string      // each of its words must be in the detected card's name
	count:          *1 | #Count // cards used, which may be fewer than the machine has
	instance?:      string
	interruptible?: bool
	availability?:  "available" | "preview" | "rdi"
	price?:         #Price
	power?:         #Power

	// With it, even empty, each cell runs as a Slurm job. Its fields are sbatch's long options, as in {partition: "gpu", gpus: 1}.
	slurm?: [string]: string | int | bool
	#NoRating
}

// A meter on the whole system, for energy at the wall. Exactly one of command and log.
#Power: {
	// A program that prints watts: once, and it is run again and again, or line after line. No shell reads it.
	command?: [string, ...string]

	// A CSV file that the meter keeps adding to, with a clock time and the power in each row.
	log?: string & !=""
	columns?: {time?: string, power?: string}
	timeUnit?: "s" | "ms" | "us" | "ns" // of Unix times; default: told from their size
	timeZone?: string                   // of times without one, such as "Europe/Paris"; default: this machine's
	unit?:     "W" | "kW" | "mW"        // default: the one in the column's name, else W
	lag?:      #Duration                // how long to wait after a trial for its rows; default "10s"
	#NoRating
}

// Fields of such names are refused, with the reason.
#NoRating: {
	[=~"(?i)tdp|tgp|tbp|watt|rating|^rated|nameplate|^psu|supply|^(max|peak|nominal)_?power|^(power_?)?k?w$|^power_?(limit|cap|draw)"]:
		error("a TDP or supply rating is a limit, not what the system drew; remove it, or name a meter with power.command or power.log")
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
