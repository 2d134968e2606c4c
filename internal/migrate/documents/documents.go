// Package documents reads Kubernetes objects out of a file, in the forms that people
// and their tools save. It knows no kind but lists, and no error of its quotes a value.
package documents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"
)

const (
	// MaxSize bounds a file, and also what its aliases stand for.
	MaxSize = 4 << 20
	// MaxObjects bounds the objects in one.
	MaxObjects = 1000

	maxDepth = 100
)

var errTooDeep = fmt.Errorf("it is nested more than %d levels deep", maxDepth)

// Read returns a file's objects, with the items of a list in its place.
func Read(r io.Reader) ([]*unstructured.Unstructured, error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > MaxSize {
		return nil, fmt.Errorf("it is larger than %d MiB; save only the object to import", MaxSize>>20)
	}
	values, err := Decode(text)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for i, value := range values {
		if fields, _ := value.(map[string]any); len(fields) == 2 && fields["Pulled"] != nil && fields["Digest"] != nil {
			continue // Helm prints this before a chart from a registry
		}
		if objects, err = flatten(objects, value, nil); err != nil {
			return nil, fmt.Errorf("document %d: %w", i+1, err)
		}
	}
	if len(objects) == 0 {
		return nil, errors.New("it holds no object")
	}
	return objects, nil
}

// Decode returns each document of YAML or JSON, with the types of decoded JSON.
func Decode(text []byte) ([]any, error) {
	// Files that were joined each bring their byte-order mark.
	text = bytes.ReplaceAll(text, []byte("\n\ufeff"), []byte("\n"))
	// YAML takes most JSON, but not one value after another, nor an escaped surrogate pair.
	var raws []json.RawMessage
	for stream := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff")))); ; {
		var raw json.RawMessage
		if err := stream.Decode(&raw); errors.Is(err, io.EOF) {
			return decodeJSON(raws)
		} else if err != nil {
			return decodeYAML(text)
		}
		raws = append(raws, raw)
	}
}

func decodeJSON(raws []json.RawMessage) ([]any, error) {
	values := make([]any, len(raws))
	for i, raw := range raws {
		twice, err := strictjson.UnmarshalStrict(raw, &values[i], strictjson.DisallowDuplicateFields)
		switch {
		case err != nil:
			return nil, errors.New("it has a number that is out of range")
		case len(twice) > 0:
			return nil, twice[0]
		case deeper(values[i], maxDepth):
			return nil, errTooDeep
		}
	}
	return values, nil
}

func deeper(value any, limit int) bool {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			if deeper(item, limit-1) {
				return true
			}
		}
	case map[string]any:
		for _, field := range v {
			if deeper(field, limit-1) {
				return true
			}
		}
	}
	return limit < 0
}

// flatten is given the list that a value is in, since an API server leaves the kind out of a list's items.
func flatten(objects []*unstructured.Unstructured, value any, list *unstructured.Unstructured) (_ []*unstructured.Unstructured, err error) {
	items, _ := value.([]any)
	switch v := value.(type) {
	case nil, []any:
	case map[string]any:
		object := &unstructured.Unstructured{Object: v}
		if list != nil && object.GetKind() == "" && list.GetKind() != "List" {
			object.SetAPIVersion(list.GetAPIVersion())
			object.SetKind(strings.TrimSuffix(list.GetKind(), "List"))
		}
		_, listed := v["items"]
		switch {
		case object.GetKind() == "" || object.GetAPIVersion() == "":
			return nil, errors.New("it is no Kubernetes object, for it lacks apiVersion or kind; a chart's values must first go through helm template")
		case listed && strings.HasSuffix(object.GetKind(), "List"):
			return flatten(objects, v["items"], object)
		case len(objects) == MaxObjects:
			return nil, fmt.Errorf("the file has more than %d objects; save only the one to import", MaxObjects)
		}
		return append(objects, object), nil
	default:
		return nil, errors.New("it is plain text, and no Kubernetes object in YAML or JSON")
	}
	for _, item := range items {
		if objects, err = flatten(objects, item, list); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
