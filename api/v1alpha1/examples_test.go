package v1alpha1_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

func TestExamplesHaveNoUnknownField(t *testing.T) {
	paths, err := filepath.Glob("../../examples/*.yaml")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no examples: %v", err)
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), batchv1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	strict := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err == nil {
			_, _, err = strict.Decode(text, nil, nil)
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestEveryFieldExampleHasEveryField(t *testing.T) {
	var check func(path string, schema apiextensions.JSONSchemaProps, value any)
	check = func(path string, schema apiextensions.JSONSchemaProps, value any) {
		fields, _ := value.(object)
		for name, field := range schema.Properties {
			switch inner, set := fields[name]; {
			case !set && (name == "time" || name == "revision") && (fields["time"] != nil || fields["revision"] != nil): // one or the other
			case !set && name == "fromCluster": // it cannot stand beside fromBackup
				var other object
				readYAML(t, "../../examples/takeover.yaml", &other)
				found, _, _ := unstructured.NestedFieldNoCopy(other, "spec", "bootstrap", name)
				check("takeover.yaml: "+name, field, found)
			case !set:
				t.Errorf("%s.%s is missing", path, name)
			case name != "resources" && name != "scratch": // Kubernetes' own types
				check(path+"."+name, field, inner)
			}
		}
	}
	for plural, file := range map[string]string{"etcdclusters": "every-field.yaml", "zookeeperclusters": "zookeeper-every-field.yaml"} {
		var example object
		readYAML(t, "../../examples/"+file, &example)
		check(file+": spec", specSchema(t, plural), example["spec"])
	}
}

// Kubernetes drops whatever is put in an object whose schema names no field.
func TestEveryObjectInASpecKeepsItsFields(t *testing.T) {
	var check func(path string, schema apiextensions.JSONSchemaProps)
	check = func(path string, schema apiextensions.JSONSchemaProps) {
		if schema.Type == "object" && len(schema.Properties) == 0 && schema.AdditionalProperties == nil && schema.XPreserveUnknownFields == nil {
			t.Errorf("%s can hold nothing", path)
		}
		for name, field := range schema.Properties {
			check(path+"."+name, field)
		}
	}
	for _, plural := range []string{"etcdclusters", "zookeeperclusters"} {
		check(plural+": spec", specSchema(t, plural))
	}
}
