package storage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"assay/internal/lib/sleep"
)

const (
	requestsAtOnce = 64
	// A server that has answered is given time to come back. One that never has is more likely named wrongly.
	outagePatience, busyPatience, firstPatience = time.Minute, 10 * time.Second, 2 * time.Second
	connectLimit, silenceLimit                  = 4 * time.Second, 20 * time.Second
)

// bucket makes the requests of one store. Its keys are from the top of the bucket.
type bucket struct {
	client *s3.Client
	name   string
	// root is the store's prefix, outside which the user's key may have no rights.
	root string
	// server is what messages call the endpoint.
	server string
	// region is the one in the user's settings, until the server names another.
	region   atomic.Pointer[string]
	copies   cache
	turns    chan struct{}
	answered atomic.Bool

	probing sync.Mutex
	trusted bool
}

func newBucket(name, root string) (*bucket, error) {
	settings, err := config.LoadDefaultConfig(context.Background(), config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(tune)))
	if err != nil {
		return nil, fmt.Errorf("AWS's settings cannot be read: %w", err)
	}
	b := &bucket{name: name, root: root, server: "AWS", turns: make(chan struct{}, requestsAtOnce)}
	b.region.Store(&settings.Region)
	b.client = s3.NewFromConfig(settings, func(o *s3.Options) {
		// The SDK's own retries would neither ask a guard nor cover a body that breaks off.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
		// Few other servers have AWS's newer checksums, or a host name for each bucket. All check a Content-MD5.
		o.RequestChecksumCalculation, o.ResponseChecksumValidation = aws.RequestChecksumCalculationWhenRequired, aws.ResponseChecksumValidationWhenRequired
		o.UsePathStyle, o.ContinueHeaderThresholdBytes = o.BaseEndpoint != nil, -1
	})
	if endpoint := b.client.Options().BaseEndpoint; endpoint != nil {
		u, err := url.Parse(*endpoint)
		if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, errors.New("AWS_ENDPOINT_URL, or the profile's endpoint_url, is not a URL; write it as http://HOST:PORT or https://HOST")
		}
		b.server = u.Scheme + "://" + u.Host
	}
	return b, nil
}

func (b *bucket) inRegion(o *s3.Options) { o.Region = *b.region.Load() }

func tune(t *http.Transport) {
	t.MaxIdleConnsPerHost, t.IdleConnTimeout, t.TLSHandshakeTimeout = requestsAtOnce, silenceLimit/2, connectLimit
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: connectLimit}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn}, nil
	}
}

// impatientConn fails once nothing has moved either way for silenceLimit, however large the file.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceLimit))
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceLimit))
	return c.Conn.Write(p)
}

// outOfTurn marks the context of a request that must not queue behind large files.
type outOfTurn struct{}

// send tries a request until it has an answer that another try would not change. The guard may be nil.
func (b *bucket) send(ctx context.Context, guard, request func() error) error {
	if ctx.Value(outOfTurn{}) == nil {
		b.turns <- struct{}{}
		defer func() { <-b.turns }()
	}
	var failingSince time.Time
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		if guard != nil {
			if err := guard(); err != nil {
				return err
			}
		}
		began, region := time.Now(), *b.region.Load()
		err := request()
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		passing, err := b.explain(err, region)
		if !passing {
			b.answered.Store(true)
			return err
		}
		patience := firstPatience
		if b.answered.Load() {
			// A large file may have been on its way for longer than that before it broke off.
			patience, began = outagePatience, time.Now()
		} else if failure, ok := errors.AsType[*unavailable](err); ok && failure.busy {
			patience = busyPatience
		}
		if failingSince = cmp.Or(failingSince, began); time.Since(failingSince) > patience {
			// What is tidied up after this need not wait as long again.
			b.answered.Store(false)
			return err
		}
		if err := sleep.For(ctx, pause/2+rand.N(pause)); err != nil {
			return err
		}
	}
}

func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

// list gives the objects whose keys start so. With a delimiter it gives folders in place of what they hold.
func (b *bucket) list(ctx context.Context, start, delimiter string) (found []object, err error) {
	in := &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: &start}
	if delimiter != "" {
		in.Delimiter = &delimiter
	}
	for {
		var page *s3.ListObjectsV2Output
		if err := b.send(ctx, nil, func() (err error) {
			page, err = b.client.ListObjectsV2(ctx, in, b.inRegion)
			return err
		}); err != nil {
			return nil, err
		}
		// Any web page parses as a listing of nothing.
		if page.Name == nil {
			return nil, &unavailable{reason: b.server + " does not answer as S3 does; check AWS_ENDPOINT_URL"}
		}
		for _, o := range page.Contents {
			found = append(found, object{key: aws.ToString(o.Key), version: versionOf(o.ETag), size: aws.ToInt64(o.Size), modified: aws.ToTime(o.LastModified)})
		}
		for _, folder := range page.CommonPrefixes {
			found = append(found, object{key: aws.ToString(folder.Prefix)})
		}
		if in.ContinuationToken = page.NextContinuationToken; !aws.ToBool(page.IsTruncated) {
			b.copies.saw(found...)
			return found, nil
		} else if aws.ToString(in.ContinuationToken) == "" {
			return nil, &unavailable{reason: b.server + " cut a listing short, and gave no way to go on"}
		}
	}
}

// get calls use again, from the start, if the content breaks off.
func (b *bucket) get(ctx context.Context, key string, use func(object, io.Reader) error) error {
	return b.send(ctx, nil, func() error {
		out, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: &key}, b.inRegion)
		if err != nil {
			return err
		}
		defer out.Body.Close()
		about := object{key: key, version: versionOf(out.ETag), size: aws.ToInt64(out.ContentLength), modified: aws.ToTime(out.LastModified)}
		if now, ok := awsmiddleware.GetServerTime(out.ResultMetadata); ok && out.LastModified != nil {
			about.age = max(0, now.Sub(about.modified))
		}
		return use(about, out.Body)
	})
}

func (b *bucket) getBytes(ctx context.Context, key string, limit int64) (content []byte, about object, err error) {
	err = b.get(ctx, key, func(o object, body io.Reader) (err error) {
		about = o
		content, err = io.ReadAll(io.LimitReader(body, limit+1))
		return err
	})
	if err == nil && int64(len(content)) > limit {
		err = fmt.Errorf("it has more than %d bytes", limit)
	}
	return content, about, err
}

// The versions that a write may replace, besides a given one.
const noVersion, anyVersion = "", "*"

// digestField is the metadata by which a writer knows its own content. An ETag need not be a hash.
const digestField = "sha256"

// payload is content to be stored, with its hashes.
type payload struct {
	content *io.SectionReader
	md5     []byte
	digest  string
}

func payloadOf(content []byte) payload {
	sum := md5.Sum(content)
	return payload{content: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), md5: sum[:]}
}

// put fails with errChanged if the key has another version than the one to be replaced. So it may after a try whose answer was lost.
func (b *bucket) put(ctx context.Context, guard func() error, key, replaces string, p payload) (version string, err error) {
	in := s3.PutObjectInput{Bucket: &b.name, Key: &key, ContentLength: new(p.content.Size()), ContentMD5: new(base64.StdEncoding.EncodeToString(p.md5))}
	if p.digest != "" {
		in.Metadata = map[string]string{digestField: p.digest}
	}
	if strings.HasSuffix(key, ".html") {
		in.ContentType = new("text/html; charset=utf-8")
	}
	if replaces == noVersion {
		in.IfNoneMatch = new("*")
	} else if replaces != anyVersion {
		in.IfMatch = new(`"` + replaces + `"`)
	}
	err = b.send(ctx, guard, func() error {
		try := in
		try.Body = io.NewSectionReader(p.content, 0, p.content.Size())
		out, err := b.client.PutObject(ctx, &try, b.inRegion)
		if err == nil {
			version = versionOf(out.ETag)
		}
		return err
	})
	return version, err
}

// head gives an object's version, and its digest if it has one.
func (b *bucket) head(ctx context.Context, key string) (version, digest string, err error) {
	err = b.send(ctx, nil, func() error {
		out, err := b.client.HeadObject(ctx, &s3.HeadObjectInput{Bucket: &b.name, Key: &key}, b.inRegion)
		if err == nil {
			version, digest = versionOf(out.ETag), out.Metadata[digestField]
		}
		return err
	})
	return version, digest, err
}

func (b *bucket) delete(ctx context.Context, guard func() error, key string) error {
	b.copies.saw(object{key: key})
	return b.send(ctx, guard, func() error {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key}, b.inRegion)
		return err
	})
}
