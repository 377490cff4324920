package storage

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"assay/internal/lib/s3test"
)

func TestABucketIsFollowedToItsRegion(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/s3/") {
			w.WriteHeader(http.StatusMovedPermanently)
			fmt.Fprint(w, "<Error><Code>PermanentRedirect</Code></Error>")
			return
		}
		fmt.Fprint(w, "content")
	}))
	defer server.Close()
	b := openS3(t, s3test.Server{URL: server.URL}.Use(t))
	succeed(t, Each(b, make([]int, 8), func(int, int) error {
		_, err := fs.ReadFile(b, "file")
		return err
	}))
	wantContent(t, b, "file", "content")
}

func TestALongTransferThatBreaksOffIsTriedAgain(t *testing.T) {
	for broken, wantFailure := range map[int]bool{1: false, 2: true} {
		synctest.Test(t, func(t *testing.T) {
			b, tries := &bucket{turns: make(chan struct{}, 1)}, 0
			b.region.Store(new(""))
			b.answered.Store(true)
			err := b.send(t.Context(), nil, func() error {
				time.Sleep(2 * outagePatience)
				if tries++; tries <= broken {
					return io.ErrUnexpectedEOF
				}
				return nil
			})
			if Unavailable(err) != wantFailure || tries != 2 {
				t.Errorf("with %d broken, got %v after %d tries", broken, err, tries)
			}
		})
	}
}
