package experiment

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
