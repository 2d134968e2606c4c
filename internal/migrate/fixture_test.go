package migrate_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/quorate-dev/quorate/internal/migrate"
	"github.com/quorate-dev/quorate/internal/migrate/documents"
	"github.com/quorate-dev/quorate/internal/store/etcd/etcdkind"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/zookeeperkind"
	"github.com/quorate-dev/quorate/internal/workload"
)

// password is every secret in the samples.
const password = "hunter2"

type object = map[string]any

var options = migrate.Options{Kinds: []workload.Kind{etcdkind.Kind{}, zookeeperkind.Kind{}}, Namespace: "shop"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A sample is a file's objects, of which the last is the source.
type sample []object

func (s sample) source() object { return s[len(s)-1] }

func sampleFiles(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no samples: %v", err)
	}
	return paths
}

func parse(t testing.TB, text string) (s sample) {
	t.Helper()
	objects, err := documents.Read(strings.NewReader(text))
	must(t, err)
	for _, o := range objects {
		s = append(s, o.Object)
	}
	return s
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func (s sample) convert(t testing.TB, o migrate.Options) (migrate.Import, error) {
	t.Helper()
	text, err := json.Marshal(s)
	must(t, err)
	imports, _, err := migrate.FromFile(bytes.NewReader(text), nil, o)
	if err != nil {
		return migrate.Import{}, err
	}
	return imports[len(imports)-1], nil
}

// printed has the manifest as JSON, and each line of the report.
func printed(t testing.TB, done migrate.Import) string {
	t.Helper()
	manifest, err := json.Marshal(done.Manifest)
	must(t, err)
	r, lines := done.Report, []string{strings.ReplaceAll(string(manifest), `\u0026`, "&")}
	for _, e := range append(r.Mapped, r.LeftOut...) {
		lines = append(lines, e.Field+": "+e.To+e.Reason)
	}
	for _, step := range append(r.Before, r.After...) {
		lines = append(append(lines, step.Text), step.Commands...)
	}
	return strings.Join(append(lines, r.Warnings...), "\n")
}

// merge applies a merge patch that is written in YAML.
func merge(t testing.TB, into object, patch string) {
	t.Helper()
	var apply func(into, patch object)
	apply = func(into, patch object) {
		for key, value := range patch {
			inner, isObject := value.(object)
			switch old, has := into[key].(object); {
			case value == nil:
				delete(into, key)
			case isObject && has:
				apply(old, inner)
			default:
				into[key] = value
			}
		}
	}
	var decoded object
	must(t, yaml.Unmarshal([]byte(patch), &decoded))
	apply(into, decoded)
}
