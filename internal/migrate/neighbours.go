package migrate

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	serviceKind   = corev1.SchemeGroupVersion.WithKind("Service")
	secretKind    = corev1.SchemeGroupVersion.WithKind("Secret")
	configMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	claimKind     = corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim")
	policyKind    = networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy")
)

// origin is where objects come from: a Kubernetes or a file.
type origin interface {
	get(kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error)
	list(kind schema.GroupVersionKind, namespace string) ([]*unstructured.Unstructured, error)
}

// live lasts for one call, whose context it has.
type live struct {
	ctx  context.Context
	kube client.Reader
}

func (l live) get(kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	var object unstructured.Unstructured
	object.SetGroupVersionKind(kind)
	return &object, l.kube.Get(l.ctx, client.ObjectKey{Namespace: namespace, Name: name}, &object)
}

func (l live) list(kind schema.GroupVersionKind, namespace string) (all []*unstructured.Unstructured, err error) {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	err = l.kube.List(l.ctx, &list, client.InNamespace(namespace))
	for i := range list.Items {
		all = append(all, &list.Items[i])
	}
	return all, err
}

type shelf struct {
	kind      schema.GroupKind
	namespace string
}

// file takes its objects that have no namespace to be in one.
type file struct {
	namespace string
	objects   map[shelf][]*unstructured.Unstructured
}

func newFile(objects []*unstructured.Unstructured, namespace string) (file, error) {
	f := file{namespace, map[shelf][]*unstructured.Unstructured{}}
	for _, object := range objects {
		if _, err := f.get(object.GroupVersionKind(), f.namespaceOf(object), object.GetName()); err == nil && toolOf(object) != nil {
			return f, fmt.Errorf("it has %s twice; take one out", describe(object))
		}
		f.add(object)
	}
	return f, nil
}

func (f file) namespaceOf(object *unstructured.Unstructured) string {
	return cmp.Or(object.GetNamespace(), f.namespace)
}

func (f file) add(object *unstructured.Unstructured) {
	on := shelf{object.GroupVersionKind().GroupKind(), f.namespaceOf(object)}
	f.objects[on] = append(f.objects[on], object)
}

func (f file) get(kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	if object := named(f.objects[shelf{kind.GroupKind(), namespace}], name); object != nil {
		return object, nil
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
}

func (f file) list(kind schema.GroupVersionKind, namespace string) ([]*unstructured.Unstructured, error) {
	return f.objects[shelf{kind.GroupKind(), namespace}], nil
}

func named(objects []*unstructured.Unstructured, name string) *unstructured.Unstructured {
	if i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetName() == name }); i >= 0 {
		return objects[i]
	}
	return nil
}

// neighbours are the objects that can be seen beside a source. One that is not seen may still exist.
type neighbours struct {
	from       origin
	namespace  string
	listed     map[schema.GroupVersionKind][]*unstructured.Unstructured
	secrets    map[string]map[string][]byte
	configMaps map[string]map[string]string
	// failures has the first error for each kind that could not be read.
	failures map[string]error
}

func newNeighbours(from origin, namespace string) *neighbours {
	return &neighbours{
		from: from, namespace: namespace, listed: map[schema.GroupVersionKind][]*unstructured.Unstructured{},
		secrets: map[string]map[string][]byte{}, configMaps: map[string]map[string]string{}, failures: map[string]error{},
	}
}

func (n *neighbours) note(kind schema.GroupVersionKind, err error) {
	if client.IgnoreNotFound(err) != nil && n.failures[kind.Kind] == nil {
		n.failures[kind.Kind] = err
	}
}

// get is nil for what is not seen.
func (n *neighbours) get(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	if !isName(name) {
		return nil
	}
	object, err := n.from.get(kind, n.namespace, name)
	if n.note(kind, err); err != nil {
		return nil
	}
	return object
}

func (n *neighbours) list(kind schema.GroupVersionKind) []*unstructured.Unstructured {
	all, done := n.listed[kind]
	if !done {
		var err error
		all, err = n.from.list(kind, n.namespace)
		all = slices.SortedFunc(slices.Values(all), func(a, b *unstructured.Unstructured) int { return strings.Compare(a.GetName(), b.GetName()) })
		n.note(kind, err)
		n.listed[kind] = all
	}
	return all
}

// as is nil for an object that is absent, or that Kubernetes would not have taken.
func as[T any](object *unstructured.Unstructured) *T {
	var typed T
	if object == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed) != nil {
		return nil
	}
	return &typed
}

// secret has the keys of one, and is nil if it is not seen. So is configMap.
func (n *neighbours) secret(name string) map[string][]byte {
	if _, done := n.secrets[name]; !done {
		n.secrets[name] = nil
		if secret := as[corev1.Secret](n.get(secretKind, name)); secret != nil {
			n.secrets[name] = map[string][]byte{}
			maps.Copy(n.secrets[name], secret.Data)
			for key, value := range secret.StringData {
				n.secrets[name][key] = []byte(value)
			}
		}
	}
	return n.secrets[name]
}

func (n *neighbours) configMap(name string) map[string]string {
	if _, done := n.configMaps[name]; !done {
		n.configMaps[name] = cmp.Or(as[corev1.ConfigMap](n.get(configMapKind, name)), &corev1.ConfigMap{}).Data
	}
	return n.configMaps[name]
}
