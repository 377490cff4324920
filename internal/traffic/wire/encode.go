package wire

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// encoder holds the bytes that all of a client's requests share.
type encoder struct {
	head     []byte // up to the value of Content-Length
	fields   []byte // the body's fixed members, with no closing brace
	capField []byte // quoted
	chat     bool
}

func newEncoder(cfg Config, target, proxy *url.URL) (*encoder, error) {
	head, err := encodeHead(cfg.Header, target, proxy)
	if err != nil {
		return nil, err
	}
	capField := cmp.Or(cfg.CapField, "max_tokens")
	fields, err := encodeFields(cfg, capField)
	if err != nil {
		return nil, err
	}
	return &encoder{head: head, fields: fields, capField: mustMarshal(capField), chat: cfg.Chat}, nil
}

func encodeHead(extra http.Header, target, proxy *url.URL) ([]byte, error) {
	header := http.Header{
		"Host":            {target.Host},
		"User-Agent":      {"assay"},
		"Content-Type":    {"application/json"},
		"Accept":          {"text/event-stream, application/json"},
		"Accept-Encoding": {"identity"},
	}
	if target.User != nil {
		header.Set("Authorization", "Basic "+basicToken(target.User))
	}
	uri := strings.ReplaceAll(target.RequestURI(), " ", "%20")
	if proxy != nil && target.Scheme == "http" {
		uri = "http://" + target.Host + uri
		if proxy.User != nil {
			header.Set("Proxy-Authorization", "Basic "+basicToken(proxy.User))
		}
	}
	for name, values := range extra {
		if err := checkHeader(name, values); err != nil {
			return nil, err
		}
		header[http.CanonicalHeaderKey(name)] = values
	}
	head := bytes.NewBufferString("POST " + uri + " HTTP/1.1\r\n")
	if err := header.Write(head); err != nil {
		return nil, err
	}
	head.WriteString("Content-Length: ")
	return head.Bytes(), nil
}

func checkHeader(name string, values []string) error {
	notToken := func(c rune) bool { return c <= ' ' || c > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c) }
	control := func(c rune) bool { return c != '\t' && unicode.IsControl(c) }
	switch {
	case name == "" || strings.ContainsFunc(name, notToken):
		// It is not quoted, because a whole "Name: secret" line is the usual mistake.
		return errors.New("a header's name is empty, or holds a space, a colon or another character that HTTP forbids there")
	case strings.EqualFold(name, "Content-Length"), strings.EqualFold(name, "Transfer-Encoding"):
		return fmt.Errorf("header %s is set for each request; remove it", name)
	case strings.ContainsFunc(strings.Join(values, ""), control):
		return fmt.Errorf("header %s holds a line break or another control character", name)
	}
	return nil
}

func basicToken(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}

func encodeFields(cfg Config, capField string) ([]byte, error) {
	for _, name := range []string{"prompt", "messages", "max_tokens", "max_completion_tokens", capField} {
		if _, set := cfg.Body[name]; set {
			return nil, fmt.Errorf("body field %q comes from the workload; remove it", name)
		}
	}
	if n := cfg.Body["n"]; n != nil && fmt.Sprint(n) != "1" {
		return nil, errors.New(`body field "n" must be 1: several answers in one stream have no time per token`)
	}
	fields := map[string]any{"stream": true, "stream_options": map[string]any{"include_usage": true}}
	if cfg.Model != "" {
		fields["model"] = cfg.Model
	}
	merge(fields, cfg.Body)
	if on, _ := fields["stream"].(bool); !on {
		return nil, errors.New(`body field "stream" must be true: only a stream shows when tokens come`)
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return nil, fmt.Errorf("body: %w", err)
	}
	return text[:len(text)-1], nil
}

// merge lays extra over defaults. A null removes a default, for servers that refuse the field.
func merge(defaults, extra map[string]any) {
	for name, value := range extra {
		old, had := defaults[name]
		oldObject, wasObject := old.(map[string]any)
		switch object, isObject := value.(map[string]any); {
		case had && value == nil:
			delete(defaults, name)
		case wasObject && isObject:
			merge(oldObject, object)
		default:
			defaults[name] = value
		}
	}
}

// encode returns the whole request, so that it can leave in one write.
func (e *encoder) encode(req Request) []byte {
	name, input := `,"prompt":`, any(req.Prompt)
	switch {
	case e.chat && len(req.Messages) > 0:
		name, input = `,"messages":`, req.Messages
	case e.chat:
		name, input = `,"messages":`, []Message{{Role: "user", Content: req.Prompt}}
	case len(req.Messages) > 0:
		contents := make([]string, len(req.Messages))
		for i, m := range req.Messages {
			contents[i] = m.Content
		}
		input = strings.Join(contents, "\n\n")
	}
	value, end := mustMarshal(input), []byte("}")
	if req.MaxTokens > 0 {
		end = fmt.Appendf(nil, ",%s:%d}", e.capField, req.MaxTokens)
	}
	fields := e.fields
	if req.Salt != "" {
		key, salt := append(mustMarshal(req.SaltField), ':', '"'), mustMarshal(req.Salt)
		fields = bytes.Replace(fields, key, slices.Concat(key, salt[1:len(salt)-1]), 1)
	}
	length := strconv.Itoa(len(fields) + len(name) + len(value) + len(end))
	return bytes.Join([][]byte{e.head, []byte(length + "\r\n\r\n"), fields, []byte(name), value, end}, nil)
}

// mustMarshal is for strings and structs of them, which cannot fail.
func mustMarshal(v any) []byte {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return text
}
