// Two precisions on two kinds of node, each cell a Slurm job. The server is the simulator, so any
// partition will do. On a login node, from a folder that the nodes share:
//
//	assay plan experiments/slurm/slurm.cue --scripts
//	assay run experiments/slurm/slurm.cue -t small=PARTITION -t large=PARTITION
//
// Without the tags, all jobs go to the default partition.
package experiment

name: "slurm"
slo: e2e: "1s"

_partition: {
	small: *"" | string @tag(small)
	large: *"" | string @tag(large)
}

matrix: {
	model: toy: {repo: "example/toy", revision: "v1"}
	precision: {bf16: {}, fp8: {}}
	serving: sim: engine: "sim"
	hardware: {
		small: price: perHour: 1.20
		large: price: perHour: 3.00
	}
	hardware: [Name=_]: slurm: {
		time: 10
		if _partition[Name] != "" {
			partition: _partition[Name]
		}
	}
	workload: chat: {synthetic: {input: 128, output: 16}, load: 8, sweep: [8, 32]}
}

// The simulator stands in for a faster card.
cells: [_]: C={
	if C.hardware.name == "large" {
		flags: "--speed": 2
	}
}

baseline: {precision: "bf16", hardware: "small"}

trial: {duration: "1s", warmup: "200ms"}
stages: {
	cold: {starts: 1, idle: "200ms"}
	noise: {repeats: 3, prompts: 20}
	sweep: search: false
	quality: arithmetic: {dataset: "../data/arithmetic.csv", scorer: "number", items: 60, floor: 0.5}
}
