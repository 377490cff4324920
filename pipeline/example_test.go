package pipeline_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	"assay/artifacts"
	"assay/cue"
	"assay/pipeline"
)

// This loads an experiment, measures a running server with it, and queries the stored run.
func Example() {
	ctx := context.Background()
	url, stop := startServer()
	defer stop()
	dir, err := os.MkdirTemp("", "runs")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir)

	experiment, err := cue.Load("testdata/example.cue", "url="+url)
	if err != nil {
		log.Panic(err)
	}
	for _, cell := range experiment.Cells() {
		fmt.Println("measuring", cell.Name)
	}
	store, err := artifacts.NewStore(dir)
	if err != nil {
		log.Panic(err)
	}
	measured, err := pipeline.Run(ctx, store, experiment, pipeline.Options{Only: []string{"sweep"}})
	if err != nil {
		log.Panic(err)
	}
	measured.Close()

	run, err := store.Open("latest")
	if err != nil {
		log.Panic(err)
	}
	defer run.Close()
	table, err := run.Query(ctx, "select load, valid_requests from points where stage = 'sweep' order by load")
	if err != nil {
		log.Panic(err)
	}
	for _, point := range table.Records() {
		fmt.Println("load", point.Number("load"), "had", point.Number("valid_requests"), "valid requests")
	}
	// Output:
	// measuring small/bf16/today/cpu/chat
	// load 1 had 8 valid requests
	// load 2 had 8 valid requests
}

// startServer stands in for a model server, and answers everything with one token.
func startServer() (url string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Panic(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			fmt.Fprint(w, `{"data": [{"id": "example/small"}]}`)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices": [{"delta": {"content": "Yes"}, "finish_reason": "length"}]}`, "\n\ndata: [DONE]\n\n")
	})}
	go func() { _ = server.Serve(listener) }()
	return "http://" + listener.Addr().String(), func() { _ = server.Close() }
}
