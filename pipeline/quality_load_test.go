package pipeline

import "testing"

func TestQuestionsAreAnsweredAtTheBestLoadOfTheSearch(t *testing.T) {
	l := newLab(t)
	l.write("q.csv", "question,answer\none,7\ntwo,7\n")
	extra := attachedTo("s", (&fakeServer{}).start(t)) + `stages: quality: q: {dataset: "q.csv", maxOutput: 2}
matrix: workload: w: sweep: [2]`
	l.want(l.run(extra, only("quality")), "select load from quality", "1")
	l.want(l.run(extra, only("sweep", "quality")), "select q.load, k.best_swept_load from quality q join capacity k using (cell)", "2 2")
}
