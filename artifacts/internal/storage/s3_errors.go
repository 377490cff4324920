package storage

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strings"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"assay/internal/lib/durable"
)

// unavailable is a fault of the server, or of the way to it. It says nothing of the files there.
type unavailable struct {
	reason string
	// busy means that the server is there, and has itself asked for another try.
	busy bool
}

func (u *unavailable) Error() string { return u.reason }

// Unavailable reports whether an error is, or holds, a failure to reach a store, as opposed to damage in it.
func Unavailable(err error) bool {
	_, is := errors.AsType[*unavailable](err)
	return is
}

var (
	errChanged      = errors.New("another writer has changed it")
	errNoConditions = &unavailable{reason: "the server does not honour conditional writes (If-None-Match and If-Match), so two writers could " +
		"corrupt a run; assay can read a store there, but write only to another"}
)

// explain puts the outcome of a request to a region into plain words, and says whether it may pass.
func (b *bucket) explain(err error, region string) (passing bool, _ error) {
	if err == nil {
		return false, nil
	}
	if disk, ok := errors.AsType[*durable.Error](err); ok {
		return false, &unavailable{reason: disk.Error() + " (TMPDIR says where copies go)"}
	}
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answer.HTTPStatusCode() >= 300 && !withoutKey(err) {
		return b.explainAnswer(answer, region)
	}
	cause := err
	for inner := cause; inner != nil; inner = errors.Unwrap(inner) {
		cause = inner
	}
	if withoutKey(err) {
		return false, &unavailable{reason: fmt.Sprintf("no AWS key was found (%v); set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE", cause)}
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return false, &unavailable{reason: fmt.Sprintf("the certificate of %s is not trusted (%v); name its authority's in AWS_CA_BUNDLE", b.server, cause)}
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		cause = errors.New(lookup.Err)
	}
	return true, &unavailable{reason: fmt.Sprintf("%s cannot be reached (%v); check AWS_ENDPOINT_URL and the network", b.server, cause)}
}

// withoutKey reports whether a request was never signed. The SDK has no type for a failure to find a key.
func withoutKey(err error) bool {
	_, unsigned := errors.AsType[*v4.SigningError](err)
	return unsigned || strings.Contains(err.Error(), "get identity: ")
}

// explainAnswer goes by the code alone, since a server's own message may quote the request and its key.
func (b *bucket) explainAnswer(answer *smithyhttp.ResponseError, asked string) (passing bool, _ error) {
	status, region := answer.HTTPStatusCode(), answer.Response.Header.Get("X-Amz-Bucket-Region")
	code := http.StatusText(status)
	// An answer that broke off has no code.
	named, whole := errors.AsType[smithy.APIError](answer)
	if whole {
		code = named.ErrorCode()
	}
	refusal := func(format string, args ...any) (bool, error) {
		return false, &unavailable{reason: b.server + " " + fmt.Sprintf(format, args...)}
	}
	switch {
	case !whole:
		return true, &unavailable{reason: fmt.Sprintf("%s answers %d (%s), and not as S3 does; check AWS_ENDPOINT_URL", b.server, status, code)}
	case code == "NoSuchBucket":
		return refusal("has no bucket %q; create it, or check its name and AWS_ENDPOINT_URL", b.name)
	case code == "NoSuchKey" || status == http.StatusNotFound && answer.Response.Request != nil && answer.Response.Request.Method == http.MethodHead:
		return false, fs.ErrNotExist
	case status == http.StatusPreconditionFailed:
		return false, errChanged
	case status == http.StatusNotImplemented:
		return false, errNoConditions
	case region != "" && region != asked && status < http.StatusForbidden:
		// AWS's own tools follow it too. A pod has no profile, and may be given its cluster's region.
		b.region.Store(&region)
		return true, &unavailable{reason: fmt.Sprintf("%s has the bucket in another region; set AWS_REGION=%s", b.server, region), busy: true}
	case code == "AuthorizationHeaderMalformed":
		return refusal("takes the request for one to another region (%s); set AWS_REGION", code)
	case code == "RequestTimeTooSkewed":
		return refusal("finds this machine's clock too far from its own; set the clock")
	case code == "InvalidAccessKeyId", code == "SignatureDoesNotMatch", code == "ExpiredToken", code == "InvalidToken":
		return refusal("does not accept the key (%s); check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, or AWS_PROFILE", code)
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return refusal("denies access (%s); reading takes s3:ListBucket and s3:GetObject, and writing also s3:PutObject and s3:DeleteObject", code)
	case status == http.StatusInsufficientStorage:
		return refusal("is full (%s); free some space, or name another store with --store", code)
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusConflict, status == http.StatusRequestTimeout,
		code == "RequestTimeout", code == "BadDigest", code == "IncompleteBody":
		return true, &unavailable{reason: fmt.Sprintf("%s keeps answering %d (%s); try again later", b.server, status, code), busy: true}
	}
	return refusal("answers %d (%s); check AWS_ENDPOINT_URL", status, code)
}
