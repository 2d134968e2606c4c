package migrate

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// tool is a kind of source.
type tool struct {
	kind    schema.GroupVersionKind
	short   string
	convert func(*draft) error
}

var (
	druidKind       = schema.GroupVersionKind{Group: "druid.gardener.cloud", Version: "v1alpha1", Kind: "Etcd"}
	pravegaKind     = schema.GroupVersionKind{Group: "zookeeper.pravega.io", Version: "v1beta1", Kind: "ZookeeperCluster"}
	statefulSetKind = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "StatefulSet"}

	tools = []*tool{{druidKind, "etcd", fromDruid}, {pravegaKind, "zk", fromPravega}, {statefulSetKind, "sts", fromStatefulSet}}
)

// ForeignKinds are those that a client must be able to read besides Kubernetes' and Quorate's.
func ForeignKinds() []schema.GroupVersionKind {
	return []schema.GroupVersionKind{druidKind, pravegaKind}
}

// Ref names a source.
type Ref struct {
	tool *tool
	name string
}

// ParseRef takes KIND/NAME, with the kind as kubectl takes or prints it.
func ParseRef(text string) (Ref, error) {
	kind, name, _ := strings.Cut(text, "/")
	kind, group, _ := strings.Cut(strings.ToLower(kind), ".")
	for _, t := range tools {
		called := kind == t.short || strings.TrimSuffix(kind, "s") == strings.ToLower(t.kind.Kind)
		if called && (group == "" || group == t.kind.Group) && isName(name) {
			return Ref{t, name}, nil
		}
	}
	return Ref{}, fmt.Errorf("%q is not etcd/NAME (etcd-druid's), zookeepercluster/NAME (pravega's) or statefulset/NAME", text)
}

func (r Ref) String() string { return qualified(r.tool.kind) + "/" + r.name }

// qualified is a kind as kubectl prints it. Pravega's and Quorate's differ only in the group.
func qualified(kind schema.GroupVersionKind) string {
	return strings.TrimSuffix(strings.ToLower(kind.Kind)+"."+kind.Group, ".")
}

func describe(object *unstructured.Unstructured) string {
	return qualified(object.GroupVersionKind()) + "/" + object.GetName()
}

func isName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

func toolOf(object *unstructured.Unstructured) *tool {
	for _, t := range tools {
		if t.kind.GroupKind() == object.GroupVersionKind().GroupKind() {
			return t
		}
	}
	return nil
}

// recognised is false for the StatefulSets of other programs, which a chart's output may well have.
func recognised(source *unstructured.Unstructured) bool {
	if source.GetKind() != statefulSetKind.Kind {
		return true
	}
	l, err := ledger.Open(source.Object)
	if err != nil {
		return true // so that the error is reported
	}
	container, _ := storeContainer(l.Root().Get("spec.template.spec"))
	return l.Err() != nil || container != nil && source.GetLabels()[v1alpha1.LabelCluster] == ""
}

// ownedBy is an annotation that etcd-druid wrote in place of an owner in 2021.
const ownedBy = "gardener.cloud/owned-by"

// controllerOf also knows ownedBy.
func controllerOf(set *unstructured.Unstructured) *metav1.OwnerReference {
	notes := set.GetAnnotations()
	if _, name, ok := strings.Cut(notes[ownedBy], "/"); ok && notes["gardener.cloud/owner-type"] == "etcd" {
		return &metav1.OwnerReference{APIVersion: druidKind.GroupVersion().String(), Kind: druidKind.Kind, Name: name}
	}
	return metav1.GetControllerOf(set)
}

func isKind(owner *metav1.OwnerReference, kind schema.GroupVersionKind) bool {
	return owner != nil && schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == kind.GroupKind()
}

// preferOwner returns the resource from which a StatefulSet was made, which says more, such as where backups go.
func (n *neighbours) preferOwner(source *unstructured.Unstructured) *unstructured.Unstructured {
	owner := controllerOf(source)
	for _, kind := range ForeignKinds() {
		if source.GetKind() != statefulSetKind.Kind || !isKind(owner, kind) {
			continue
		}
		if resource := n.get(kind, owner.Name); resource != nil {
			return resource
		}
	}
	return source
}
