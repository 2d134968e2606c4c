package documents

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	yaml "sigs.k8s.io/yaml/goyaml.v3"
)

// An unquoted password that starts with '*' is taken for an alias, and would be quoted as one.
var anchorName = regexp.MustCompile(`anchor '.*'`)

// Kubernetes reads YAML 1.1, to which these are booleans.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func decodeYAML(text []byte) (values []any, err error) {
	var e expansion
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			cause := anchorName.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "anchor")
			return nil, fmt.Errorf("it is neither YAML nor JSON: %s%s", cause, suspect(text))
		}
		value, err := e.value(document.Content[0], 0, false)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
}

// suspects are what the parser's own words do not name.
var suspects = []struct {
	pattern *regexp.Regexp
	what    string
}{
	{regexp.MustCompile("(?m)^```"), "Markdown's backticks"},
	{regexp.MustCompile(`\{\{[- ]`), "a template, which must be rendered first, as by helm template"},
	{regexp.MustCompile(`(?m)^ *\t`), "a tab in its indentation"},
	{regexp.MustCompile("\u00a0"), "a no-break space"},
	{regexp.MustCompile(`(?m)^\s*//`), "a comment, which JSON cannot have"},
}

func suspect(text []byte) string {
	for _, s := range suspects {
		if at := s.pattern.FindIndex(text); at != nil {
			return fmt.Sprintf("; line %d has %s", 1+bytes.Count(text[:at[1]], []byte("\n")), s.what)
		}
	}
	return ""
}

// expansion counts the bytes that aliases stand for. The parser's own limit counts
// only nodes, and lets a long string be repeated until memory runs out.
type expansion struct{ aliased int }

func (e *expansion) value(n *yaml.Node, depth int, aliased bool) (any, error) {
	const perNode = 16
	if aliased {
		e.aliased += perNode + len(n.Value)
	}
	switch {
	case e.aliased > MaxSize:
		return nil, fmt.Errorf("its YAML aliases stand for more than %d MiB", MaxSize>>20)
	case depth > maxDepth && aliased:
		return nil, fmt.Errorf("line %d: a YAML alias contains itself, or %w", n.Line, errTooDeep)
	case depth > maxDepth:
		return nil, fmt.Errorf("line %d: %w", n.Line, errTooDeep)
	case n.Kind == yaml.AliasNode:
		return e.value(n.Alias, depth+1, true)
	case n.Kind == yaml.MappingNode:
		return e.mapping(n, depth, aliased)
	case n.Kind == yaml.ScalarNode:
		return scalar(n)
	}
	items := make([]any, len(n.Content))
	for i, item := range n.Content {
		var err error
		if items[i], err = e.value(item, depth+1, aliased); err != nil {
			return nil, err
		}
	}
	return items, nil
}

func (e *expansion) mapping(n *yaml.Node, depth int, aliased bool) (any, error) {
	fields := map[string]any{}
	var merged []any
	for i := 0; i+1 < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key is not text; a template must be rendered first, as by helm template", key.Line)
		}
		if aliased {
			e.aliased += len(key.Value)
		}
		value, err := e.value(n.Content[i+1], depth+1, aliased)
		several, isList := value.([]any)
		switch _, twice := fields[key.Value]; {
		case err != nil:
			return nil, err
		case key.Tag == "!!merge" && isList:
			merged = append(merged, several...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		case twice && depth == 0 && (key.Value == "apiVersion" || key.Value == "kind"):
			return nil, fmt.Errorf("line %d: the key %q is there twice; between two objects goes a line with ---", key.Line, key.Value)
		case twice:
			return nil, fmt.Errorf("line %d: the key %q is there twice; take one out", key.Line, key.Value)
		default:
			fields[key.Value] = value
		}
	}
	for _, value := range merged {
		more, ok := value.(map[string]any)
		if !ok {
			return nil, fmt.Errorf("line %d: << takes only mappings", n.Line)
		}
		for key, value := range more {
			if _, set := fields[key]; !set {
				fields[key] = value
			}
		}
	}
	return fields, nil
}

func scalar(n *yaml.Node) (any, error) {
	if truth, ok := oldBooleans[n.Value]; ok && n.Style == 0 {
		return truth, nil
	}
	var value any
	if n.Decode(&value) != nil {
		return nil, fmt.Errorf("line %d: a value is not of the type that its tag says", n.Line)
	}
	switch v := value.(type) {
	case nil, bool, string:
		return v, nil
	case int:
		return int64(v), nil
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return v, nil
		}
	}
	return n.Value, nil // such as a time, which JSON has as text
}
