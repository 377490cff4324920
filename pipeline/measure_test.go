package pipeline

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestProvisionEndsACellWithItsReason(t *testing.T) {
	l := newLab(t)
	wrong, sound := &fakeServer{}, &fakeServer{}
	run := l.run(attachedTo("wrong", wrong.start(t))+attachedTo("sound", sound.start(t))+`
matrix: precision: fp8: {}
matrix: serving: never: {command: ["sh", "-c", "echo still loading {port}; sleep 600"], startTimeout: "1s"}
matrix: workload: long: {synthetic: {input: 90, output: 20}, load: 1}
cells: [N=_]: skip: N !~ "fp8/wrong/h/w$|bf16/sound|bf16/never/h/w$"`, only("warm"))
	l.want(run, `select serving, workload, regexp_extract(error, 'precision is .*|cannot fit the server.s context of 100|startTimeout') from cells`,
		"never w startTimeout; sound long cannot fit the server's context of 100; sound w <nil>; wrong w precision is bfloat16, not the declared fp8")
	l.want(run, "select fact, status from facts where cell = 'm/bf16/sound/h/w' and declared is not null order by fact",
		"model verified; precision verified; revision declared")
	if wrong.requests.Load() != 0 || sound.requests.Load() != 4 {
		t.Errorf("the servers saw %d and %d requests, want 0 and 4", wrong.requests.Load(), sound.requests.Load())
	}
}

func TestTokensAreCountedByTheTokenizeRouteWhenThereIsNoUsage(t *testing.T) {
	l := newLab(t)
	run := l.run(attachedTo("s", (&fakeServer{noUsage: true}).start(t)), only("warm"))
	l.want(run, "select distinct outcome, output_tokens, token_source, input_tokens from requests", "ok 4 tokenize <nil>")
}

func TestCellsSeeTheSameWorkAndTakeTurns(t *testing.T) {
	l := newLab(t)
	run := l.run(attachedTo("a", (&fakeServer{}).start(t))+attachedTo("b", (&fakeServer{}).start(t))+`
matrix: workload: w: synthetic: input: [for n in [10, 20, 30, 40, 50, 60, 70] {tokens: n}]
stages: noise: {repeats: 3, prompts: 0}`, only("noise"))
	l.want(run, "select list(repeat order by started_at) from trials", "[1 1 2 2 3 3]")
	l.want(run, `select count(distinct (repeat, inputs)), count(distinct inputs) from (
		select repeat, list(input_tokens order by request) as inputs from requests join trials using (cell, trial) group by cell, repeat)`, "3 3")
}

func TestEachColdStartIsAFreshLaunch(t *testing.T) {
	l := newLab(t)
	t.Setenv("DIE", "1")
	// The server dies at its fifth request, so three samples of two requests each pass only on fresh launches.
	run := l.run(launched("s")+`stages: cold: {starts: 3, idle: "10ms"}`, only("cold"))
	l.want(run, "select kind, valid_samples, ready_p50_ms > 0, (select count(*) from points) from cold", "start 3 true 0; idle 3 <nil> 0")
}

func TestAFailedRequestScoresZeroAndACommandScoresTheRest(t *testing.T) {
	l := newLab(t)
	server := &fakeServer{onRequest: func(n int64, w http.ResponseWriter, _ *http.Request) bool {
		if n == 1 {
			w.WriteHeader(http.StatusTooManyRequests)
		}
		return n == 1
	}}
	l.write("q.jsonl", strings.Repeat(`{"prompt": "Say something."}`+"\n", 4))
	run := l.run(attachedTo("s", server.start(t))+`
stages: quality: q: {dataset: "q.jsonl", scorer: "command", command: ["sed", "s/.*/0.5/"], maxOutput: 2, floor: 0.4}`, only("quality"))
	l.want(run, "select score, failed_items, graded, passed from quality", "0.375 1 true false")
}

func TestPeopleScoreASheet(t *testing.T) {
	l := newLab(t)
	l.write("q.csv", "question\none\ntwo\n")
	first := l.run(attachedTo("s", (&fakeServer{}).start(t))+`stages: quality: q: {dataset: "q.csv", scorer: "file", maxOutput: 2, floor: 0.1}`, only("sweep", "quality"))
	l.want(first, "select eligible, reason from decision", "false quality floor: q has no score")

	scored := "id;score\r\n"
	lines := strings.Split(string(must(os.ReadFile(filepath.Join(l.dir, "store", first.Info.RunID+"-sheet.csv")))), "\n")
	for i, score := range []string{"1", "0,5"} {
		scored += fmt.Sprintf("%s;%s\r\n", strings.Split(lines[i+1], ",")[0], score)
	}
	_, err := DeriveScores(t.Context(), l.store, first, l.write("other.csv", "id,score\no123,1\n"), Options{})
	l.wantError(err, "another run's sheet")
	derived := l.opened(DeriveScores(t.Context(), l.store, first, l.write("scored.csv", scored), Options{}))
	l.want(derived, "select quality_score, chosen from decision", "0.75 true")
}

func TestDeriveJudgesTheSameRowsAgain(t *testing.T) {
	l, server := newLab(t), &fakeServer{}
	l.write("q.csv", "question,answer\nfirst,7\n")
	serving := attachedTo("s", server.start(t)) + "stages: quality: q: {dataset: \"q.csv\", maxOutput: 2}\n"
	first := l.run(serving, only("sweep", "quality"))
	l.want(first, "select score from quality", "0")
	cost := must(first.Query(t.Context(), "select cost_per_request from decision")).Rows[0][0]
	sent := server.requests.Load()

	_, err := Derive(t.Context(), l.store, first, l.experiment(serving+`trial: timeout: "9s"`), Options{})
	l.wantError(err, "need new measurements", "trial.timeout")

	// The run's own copy of the set stands in for the file.
	_ = os.Remove(filepath.Join(l.dir, "q.csv"))
	derived := l.opened(Derive(t.Context(), l.store, first, l.experiment(serving+`
matrix: hardware: h: price: perHour: 7.2
slo: ttft: "30m"
stages: quality: q: scorer: "number"
stages: composite: mixes: brief: weights: [1, 0, 0, 0, 0]`), Options{}))
	l.want(derived, fmt.Sprintf("select round(cost_per_request / %v, 6), quality_score from decision", cost), "2 1")
	l.want(derived, "select (select count(*) from caveats where kind = 'slo_changed'), (select count(distinct mix) from composite)", "1 2")
	l.want(derived, "select distinct run_id from requests", first.Info.RunID)
	if server.requests.Load() != sent {
		t.Error("deriving sent requests")
	}
}

func TestAnEditedJudgeScoresAgain(t *testing.T) {
	l := newLab(t)
	l.write("q.csv", "question\none\n")
	l.write("judge.sh", "sed s/.*/1/")
	l.write("short.csv", "input_tokens,output_tokens\n5,5\n")
	extra := attachedTo("s", (&fakeServer{}).start(t)) + `stages: quality: q: {dataset: "q.csv", scorer: "command", command: ["sh", "judge.sh"]}` + "\n"
	first := l.run(extra+`stages: composite: mixes: m: trace: "short.csv"`, only("quality"))
	_, err := Derive(t.Context(), l.store, first, l.experiment(extra+`stages: composite: mixes: m: trace: "typo.csv"`), Options{})
	l.wantError(err, "typo.csv does not exist")
	l.write("judge.sh", "sed s/.*/0/")
	l.want(l.opened(Derive(t.Context(), l.store, first, l.experiment(extra), Options{})), "select score from quality", "0")
}

func TestALoadIsNeverAppliedInNameOnly(t *testing.T) {
	l := newLab(t)
	serving := attachedTo("s", (&fakeServer{}).start(t))
	_, err := Run(t.Context(), l.store, l.experiment(serving+"matrix: workload: w: sweep: [200]"), only("sweep"))
	l.wantError(err, "200 streams cannot be filled by the 4 requests")
}
