package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
)

const (
	// floorCommand, as the first argument, makes this program the floor client.
	floorCommand = "floor-client"
	lastChunk    = "0\r\n\r\n"
	bodyEnd      = "\n" + lastChunk
)

// floorTool is the least that a Go client with a goroutine for each stream can do: it reads bytes, and parses and times nothing.
func floorTool() (tool, error) {
	self, err := os.Executable()
	return tool{name: "floor", command: func(j job, _ string) ([]string, error) {
		return []string{self, floorCommand, "-streams", strconv.Itoa(j.streams), "-requests", strconv.Itoa(j.requests),
			"-input", strconv.Itoa(j.input), "-output", strconv.Itoa(j.output), strings.TrimPrefix(j.url, "http://")}, nil
	}}, err
}

func floorMain(args []string) error {
	flags := flag.NewFlagSet(floorCommand, flag.ExitOnError)
	streams, requests := flags.Int("streams", 1, ""), flags.Int("requests", 1, "")
	input, output := flags.Int("input", 1, ""), flags.Int("output", 1, "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	body := fmt.Sprintf(`{"model":%q,"stream":true,"max_tokens":%d,"messages":[{"role":"user","content":"%s"}]}`,
		model, *output, strings.Repeat(" time", *input))
	request := []byte("POST /v1/chat/completions HTTP/1.1\r\nHost: " + flags.Arg(0) +
		"\r\nContent-Type: application/json\r\nContent-Length: " + strconv.Itoa(len(body)) + "\r\n\r\n" + body)

	ended := make(chan error)
	for i := range *streams {
		go func() { ended <- floorStream(flags.Arg(0), request, (*requests+i) / *streams) }()
	}
	for range *streams {
		if err := <-ended; err != nil {
			return err
		}
	}
	return nil
}

// floorStream knows a response's end by its last bytes.
func floorStream(address string, request []byte, times int) error {
	c, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer c.Close()
	buffer := make([]byte, 4096)
	for range times {
		if _, err := c.Write(request); err != nil {
			return err
		}
		var tail []byte
		for first := true; string(tail) != bodyEnd; first = false {
			n, err := c.Read(buffer)
			if err != nil {
				return err
			}
			if first && !bytes.HasPrefix(buffer[:n], []byte("HTTP/1.1 200")) {
				return errors.New("the server refused a request")
			}
			tail = append(tail, buffer[max(0, n-len(bodyEnd)):n]...)
			tail = tail[:copy(tail, tail[max(0, len(tail)-len(bodyEnd)):])]
		}
	}
	return nil
}
