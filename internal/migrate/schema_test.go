package migrate_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/yaml"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate"
)

// validator holds a manifest to its Go type, to its CRD's schema, and to those of the CRD's rules
// that begin with a pattern. The other rules take an API server.
type validator struct {
	strict  runtime.Decoder
	schemas map[string]apiextensions.JSONSchemaProps
}

func newValidator(t testing.TB) validator {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, v1alpha1.AddToScheme(scheme))
	v := validator{serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer(), map[string]apiextensions.JSONSchemaProps{}}
	for _, plural := range []string{"etcdclusters", "zookeeperclusters"} {
		var crd apiextensions.CustomResourceDefinition
		must(t, yaml.Unmarshal([]byte(read(t, "../../charts/quorate/definitions/quorate.dev_"+plural+".yaml")), &crd))
		v.schemas[crd.Spec.Names.Kind] = *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	return v
}

func (v validator) check(t testing.TB, done migrate.Import) {
	t.Helper()
	text, err := json.Marshal(done.Manifest)
	must(t, err)
	decoded, _, err := v.strict.Decode(text, nil, nil)
	must(t, err)
	if from := decoded.(v1alpha1.Cluster).ClusterSpec().Predecessor(); from == nil || from.StatefulSet == "" || from.AllowDowntime {
		t.Errorf("fromCluster is %+v, want a StatefulSet and no leave for downtime", from)
	}
	must(t, migrate.CheckName(done.Manifest.GetName()))
	for _, problem := range problems("", v.schemas[done.Manifest.GetKind()], done.Manifest.Object) {
		t.Errorf("the CRD refuses %s, in %s", problem, text)
	}
}

var patternRule = regexp.MustCompile(`^(size\(self\) == 0 \|\| )?(!?)(self|self\.version|\(self\.replace\(' ', ', '\) \+ ','\))\.matches\(r?'([^']*)'\)($| &&)`)
var keyRule = regexp.MustCompile(`^(!self\.exists|self\.all)\(k, (?:size\(k\) <= \d+ && )?k\.matches\('([^']*)'\)\)$`)

var patterns sync.Map

func compiled(pattern string) *regexp.Regexp {
	r, done := patterns.Load(pattern)
	if !done {
		r, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return r.(*regexp.Regexp)
}

func problems(path string, schema apiextensions.JSONSchemaProps, value any) (all []string) {
	refuse := func(bad bool, why any) {
		if bad {
			all = append(all, fmt.Sprintf("%s (%v)", path, why))
		}
	}
	switch v := value.(type) {
	case object:
		refuse(schema.MaxProperties != nil && int64(len(v)) > *schema.MaxProperties, "too many keys")
		for _, key := range schema.Required {
			refuse(v[key] == nil, "it lacks "+key)
		}
		for key, field := range v {
			inner := schema.Properties[key]
			if more := schema.AdditionalProperties; more != nil && more.Schema != nil {
				inner = *more.Schema
			}
			all = append(all, problems(path+"."+key, inner, field)...)
		}
	case []any:
		refuse(schema.MaxItems != nil && int64(len(v)) > *schema.MaxItems, "too many items")
		for i := 0; i < len(v) && schema.Items != nil; i++ {
			all = append(all, problems(path+"."+strconv.Itoa(i), *schema.Items.Schema, v[i])...)
		}
	case int64:
		refuse(schema.Minimum != nil && float64(v) < *schema.Minimum || schema.Maximum != nil && float64(v) > *schema.Maximum, "out of range")
	case string:
		refuse(schema.MaxLength != nil && int64(utf8.RuneCountInString(v)) > *schema.MaxLength, "too long")
		refuse(!compiled(schema.Pattern).MatchString(v), schema.Pattern)
		refuse(len(schema.Enum) > 0 && !slices.ContainsFunc(schema.Enum, func(e apiextensions.JSON) bool { return string(e.Raw) == strconv.Quote(v) }), "not in its enum")
	}
	for _, rule := range schema.XValidations {
		refuse(breaks(rule.Rule, value), rule.Rule)
	}
	return all
}

func breaks(rule string, value any) bool {
	fields, _ := value.(object)
	if m := keyRule.FindStringSubmatch(rule); m != nil {
		for key := range fields {
			if compiled(m[2]).MatchString(key) != (m[1] == "self.all") {
				return true
			}
		}
	}
	m := patternRule.FindStringSubmatch(rule)
	if m == nil || m[1] != "" && value == "" {
		return false
	}
	text, _ := value.(string)
	if m[3] == "self.version" {
		text, _ = fields["version"].(string)
	} else if m[3] != "self" {
		text = strings.ReplaceAll(text, " ", ", ") + ","
	}
	return compiled(m[4]).MatchString(text) == (m[2] == "!")
}

func TestTheValidatorRefuses(t *testing.T) {
	schema := newValidator(t).schemas["EtcdCluster"]
	for _, spec := range []string{
		`{version: 3.4.1}`,
		`{version: 3.5.1, replicas: 10}`,
		`{version: 3.5.1, tls: {client: None}}`,
		`{version: 3.5.1, etcd: {flags: {data-dir: x}}}`,
		`{version: 3.5.1, backup: {url: "s3://bucket/x?token=z"}}`,
		`{version: 3.5.1, backup: {url: "s3://bucket/x", schedule: "0 0 * * 7"}}`,
	} {
		manifest := parse(t, "{apiVersion: v1, kind: EtcdCluster, spec: "+spec+"}").source()
		if got := problems("", schema, manifest); len(got) != 1 {
			t.Errorf("%s has the problems %q, want one", spec, got)
		}
	}
}
