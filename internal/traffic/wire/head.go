package wire

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"
)

// encodeHead is the start of every request, up to the value of Content-Length.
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

// checkSessionHeader refuses a header that the head has already.
func checkSessionHeader(name string, head []byte) error {
	if bytes.Contains(head, []byte("\r\n"+http.CanonicalHeaderKey(name)+":")) {
		return fmt.Errorf("header %s is sent with a fixed value; give sessionHeader another name, or remove it from headersEnv", name)
	}
	return checkHeader(name, nil)
}

func basicToken(user *url.Userinfo) string {
	password, _ := user.Password()
	return base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password))
}
