package documents_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/quorate-dev/quorate/internal/migrate/documents"
)

const (
	asYAML = "apiVersion: v1\nkind: Thing\nspec:\n  note: |\n    Å 😀\n  open: true\n  size: 3\n  since: \"2026-01-02T03:04:05Z\"\n"
	spec   = `"spec": {"note": "Å \ud83d\ude00\n", "open": true, "size": 3, "since": "2026-01-02T03:04:05Z"}`
	asJSON = `{"apiVersion": "v1", "kind": "Thing", ` + spec + "}"
)

// fromPowerShell is what its > writes.
func fromPowerShell(text string) string {
	encoded, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n"))))
	return string(encoded)
}

func TestEveryFormReadsTheSame(t *testing.T) {
	thing := map[string]any{"apiVersion": "v1", "kind": "Thing", "spec": map[string]any{"note": "Å 😀\n", "open": true, "size": int64(3), "since": "2026-01-02T03:04:05Z"}}
	two := asYAML + "---\n" + asYAML
	for name, text := range map[string]string{
		"documents":       two,
		"empty documents": "# from a chart\n---\n---\n" + asYAML + "...\n--- # next\n" + asYAML + "---\n",
		"Windows":         "\ufeff" + strings.ReplaceAll(two, "\n", "\r\n"),
		"joined files":    "\ufeff" + asYAML + "\ufeff---\n\ufeff" + asYAML,
		"from a registry": "Pulled: charts.example/a:1\nDigest: sha256:00\n---\n" + two,
		"UTF-16":          fromPowerShell(two),
		"YAML 1.1":        strings.NewReplacer("true", "yes", `"`, "").Replace(two),
		"merged keys":     "- &a\n  " + strings.ReplaceAll(asYAML, "\n", "\n  ") + "\n- {<<: *a, kind: Thing}",
		"JSON, twice":     "\ufeff" + asJSON + "\r\n\t" + asJSON,
		"an array":        "[" + asJSON + "," + asJSON + "]",
		"a List":          `{"apiVersion": "v1", "kind": "List", "items": [` + asJSON + "," + asJSON + "]}",
		"a server's list": `{"apiVersion": "v1", "kind": "ThingList", "items": [{` + spec + "}, {" + spec + "}]}",
	} {
		objects, err := documents.Read(strings.NewReader(text))
		var got []map[string]any
		for _, o := range objects {
			got = append(got, o.Object)
		}
		if diff := cmp.Diff([]map[string]any{thing, thing}, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestAnythingElseNamesItsCause(t *testing.T) {
	laughs := "a0: &a0 [x]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct{ text, want string }{
		{"", "holds no object"},
		{`{"apiVersion": "v1", "kind": "List", "items": []}`, "holds no object"},
		{"hunter2", "document 1: it is plain text"},
		{asYAML + "---\nauth: {rootPassword: hunter2}", "document 2: it is no Kubernetes object"},
		{"\x1f\x8b\x08\x00", "neither YAML nor JSON"},
		{asJSON[:30], "neither YAML nor JSON"},
		{"a:\n\tb: hunter2", "line 2 has a tab"},
		{"```yaml\n" + asYAML, "line 1 has Markdown's backticks"},
		{"a:\u00a0b\nc: d", "line 1 has a no-break space"},
		{"{{- if .Values.on }}\n" + asYAML, "line 1 has a template"},
		{"// saved\n{\n\"a\": 1}", "line 1 has a comment"},
		{"password: *hunter2", "unknown anchor"},
		{"password: !!int hunter2", "line 1: a value is not of the type"},
		{"name: {{ .Values.hunter2 }}", "helm template"},
		{asYAML + asYAML, `line 9: the key "apiVersion" is there twice; between two objects`},
		{"labels: {a: b, a: c}", `line 1: the key "a" is there twice; take one out`},
		{`{"a": 1, "a": 2}`, `duplicate field "a"`},
		{laughs, "aliases stand for more than 4 MiB"},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a, *a, *a, *a, *a]", "aliases stand for more than 4 MiB"},
		{"a: &a [*a]", "alias contains itself"},
		{strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested more than 100"},
		{strings.Repeat("- ", 200) + "x", "nested more than 100"},
		{strings.Repeat(asJSON, documents.MaxObjects+1), "more than 1000 objects"},
		{asYAML + strings.Repeat("#", documents.MaxSize), "larger than 4 MiB"},
	} {
		_, err := documents.Read(strings.NewReader(c.text))
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.40q gave %v, want %q and no value", c.text, err, c.want)
		}
	}
}
