package workload

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"assay/internal/lib/jsonpath"
	"assay/internal/lib/tabular"
	"assay/internal/request"
)

const mostImageBytes = 64 << 20

func isImage(part gjson.Result) bool {
	return slices.Contains([]string{"image", "image_url", "input_image"}, part.Get("type").Str) || part.Get("modality").Str == "image"
}

// readImage leaves an address for the server to fetch, and makes a data URL of any other image.
func readImage(part gjson.Result, dir string) (request.Part, error) {
	image := request.Part{Kind: request.Image, Detail: strings.Clone(jsonpath.First(part, "image_url.detail", "detail").Str)}
	if image.Detail == "auto" {
		image.Detail = ""
	}
	place := jsonpath.First(part, "image_url.url", "image_url", "source.url", "uri", "url", "image", "path").Str
	encoded := jsonpath.First(part, "source.data", "content").Str
	var content []byte
	var err error
	switch scheme, rest, _ := strings.Cut(place, ":"); {
	case strings.EqualFold(scheme, "http"), strings.EqualFold(scheme, "https"):
		image.URL = strings.Clone(place)
		return image, nil
	case scheme == "data", encoded != "":
		_, inURL, _ := strings.Cut(rest, ";base64,")
		if content, err = base64.StdEncoding.DecodeString(cmp.Or(encoded, inURL)); err != nil || len(content) == 0 {
			return image, errors.New("has an image that is not in base64; encode it again")
		}
		place = "in base64"
	case place == "":
		return image, errors.New("has an image with no URL, path or data; give it one")
	default:
		if content, err = readImageFile(strings.TrimPrefix(place, "file://"), dir); err != nil {
			return image, err
		}
		place = tabular.Excerpt(place)
	}
	kind := http.DetectContentType(content)
	if !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, kind) {
		return image, fmt.Errorf("has an image, %s, that is not PNG, JPEG, GIF or WebP; convert it", place)
	}
	image.URL = "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(content)
	return image, nil
}

// readImageFile does not wrap fs.ErrNotExist, which would say that the file of prompts is missing.
func readImageFile(path, dir string) ([]byte, error) {
	name := tabular.Excerpt(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("has an image, %s, that does not exist; its path is relative to this file", name)
	case err != nil:
		return nil, fmt.Errorf("has an image, %s, that cannot be read: %w", name, errors.Unwrap(err))
	case !info.Mode().IsRegular() || info.Size() > mostImageBytes:
		return nil, fmt.Errorf("has an image, %s, that is not a file of at most 64 MiB; name one that is", name)
	}
	return os.ReadFile(path)
}
