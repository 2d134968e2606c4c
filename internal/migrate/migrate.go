// Package migrate writes the manifest that takes over another tool's cluster, and says what
// became of each of that one's fields and what the tool needs. It only reads. It knows the
// tools and their settings, and leaves it to workload.Kind to judge what a spec may hold.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/internal/migrate/documents"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
	"github.com/quorate-dev/quorate/internal/workload"
)

// Options may all be empty, but for Kinds.
type Options struct {
	Kinds []workload.Kind
	// Namespace is where to look, in a file too. It is also that of a file's objects which have none.
	Namespace string
	// Name is the new cluster's. By default it is the old one's, unless that would collide.
	Name string
	// Version is the one that the old cluster runs.
	Version string
	// Kubectl are flags that every printed command needs, such as --context.
	Kubectl []string
}

// Import is the outcome for one source.
type Import struct {
	// Manifest has no status, and none of the empty fields that a Go type would write.
	Manifest *unstructured.Unstructured
	Report   Report
}

// Report holds the names of fields and objects, and never a field's value.
type Report struct {
	Source  string `json:"source"`
	Cluster string `json:"cluster"`
	// Mapped and LeftOut together cover every field of the source.
	Mapped  []ledger.Entry `json:"mapped"`
	LeftOut []ledger.Entry `json:"leftOut"`
	// Defaults are what the manifest spells out of what the old tool leaves unsaid.
	Defaults []string `json:"defaults"`
	Warnings []string `json:"warnings"`
	Before   []Step   `json:"before"`
	After    []Step   `json:"after"`
}

// Step is something for the user to do. Its commands are for a POSIX shell.
type Step struct {
	Text     string   `json:"text"`
	Commands []string `json:"commands,omitempty"`
}

// FromKubernetes imports a live object.
func FromKubernetes(ctx context.Context, kube client.Reader, ref Ref, o Options) (Import, error) {
	near := newNeighbours(live{ctx, kube}, o.Namespace)
	source, err := near.from.get(ref.tool.kind, o.Namespace, ref.name)
	switch {
	case apierrors.IsNotFound(err):
		return Import{}, fmt.Errorf("there is no %s in namespace %s", ref, o.Namespace)
	case err != nil:
		return Import{}, fmt.Errorf("read %s: %w", ref, err)
	}
	return convert(near.preferOwner(source), near, o)
}

// FromFile imports each source in a file, or only the one that is named. Its other objects
// stand in for the namespace. It also returns the names of those that it did not import.
func FromFile(r io.Reader, only *Ref, o Options) (imports []Import, others []string, err error) {
	objects, err := documents.Read(r)
	if err != nil {
		return nil, nil, err
	}
	in, err := newFile(objects, o.Namespace)
	if err != nil {
		return nil, nil, err
	}
	elsewhere := func(object *unstructured.Unstructured) bool {
		return o.Namespace != "" && in.namespaceOf(object) != o.Namespace
	}
	var sources []*unstructured.Unstructured
	for _, object := range slices.DeleteFunc(slices.Clone(objects), elsewhere) {
		source, t := object, toolOf(object)
		if t != nil {
			source = newNeighbours(in, in.namespaceOf(object)).preferOwner(object)
		}
		wanted := t != nil && (only == nil && recognised(source) || only != nil && *only == Ref{t, object.GetName()})
		if wanted && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	for _, object := range objects {
		if elsewhere(object) {
			others = append(others, describe(object)+" in namespace "+object.GetNamespace())
		} else if !slices.Contains(sources, object) {
			others = append(others, describe(object))
		}
	}
	if err := checkChoice(sources, others, only, o); err != nil {
		return nil, nil, err
	}
	for _, source := range sources {
		o.Namespace = in.namespaceOf(source)
		done, err := convert(source, newNeighbours(in, o.Namespace), o)
		if err != nil {
			return nil, nil, err
		}
		imports = append(imports, done)
		in.add(done.Manifest) // so that the next does not take its name
	}
	return imports, others, nil
}

func checkChoice(sources []*unstructured.Unstructured, others []string, only *Ref, o Options) error {
	where := ""
	if o.Namespace != "" {
		where = " in namespace " + o.Namespace
	}
	switch {
	case len(sources) == 0 && only != nil:
		return fmt.Errorf("it has no %s%s, only %s", only, where, Some(others))
	case len(sources) == 0:
		return fmt.Errorf("it has no Etcd of etcd-druid, no ZookeeperCluster of pravega and no StatefulSet of etcd or ZooKeeper%s, only %s", where, Some(others))
	case len(sources) > 1 && (o.Name != "" || o.Version != ""):
		return errors.New("it has several clusters, and a name or a version fits only one; choose it by KIND/NAME and its namespace")
	}
	return nil
}

// Some spells the beginning of a list.
func Some(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func convert(source *unstructured.Unstructured, near *neighbours, o Options) (Import, error) {
	d, err := newDraft(source, near, o)
	if err == nil {
		// A field of the wrong type comes first, since it may be the cause of the other error.
		err = toolOf(source).convert(d)
		err = cmp.Or(d.ledger.Err(), err)
	}
	if err != nil {
		return Import{}, fmt.Errorf("%s: %w", describe(source), err)
	}
	return d.finish()
}
