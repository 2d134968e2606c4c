package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// objects are by kind and name. A stored object is replaced, never changed, so
// a copy of the maps is a snapshot.
type objects map[string]map[string]client.Object

// api is the API server: versions, preconditions, finalizers and a quota.
type api struct {
	w *World
	objects
	version int
	// refused is a kind of which no more may be created.
	refused string
	// meddles is a webhook that sets a field of every Service.
	meddles bool
}

func newAPI(w *World) *api { return &api{w: w, objects: objects{}} }

func kindOf(object runtime.Object) string { return reflect.TypeOf(object).Elem().Name() }

func resourceOf(object runtime.Object) schema.GroupResource {
	return schema.GroupResource{Resource: strings.ToLower(kindOf(object)) + "s"}
}

// Get implements client.Reader.
func (o objects) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	stored, ok := o[kindOf(into)][key.Name]
	if !ok {
		return apierrors.NewNotFound(resourceOf(into), key.Name)
	}
	assign(into, stored)
	return nil
}

// List implements client.Reader.
func (o objects) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	wanted := (&client.ListOptions{}).ApplyOptions(options)
	var items []runtime.Object
	for _, object := range sorted(o[strings.TrimSuffix(kindOf(into), "List")]) {
		if event, ok := object.(*corev1.Event); ok && !strings.Contains(wanted.FieldSelector.String()+",", string(event.InvolvedObject.UID)+",") {
			continue
		}
		if wanted.LabelSelector == nil || wanted.LabelSelector.Matches(labels.Set(object.GetLabels())) {
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(into, items)
}

func (o objects) snapshot(kind string) map[string]client.Object { return maps.Clone(o[kind]) }

func assign(into, from runtime.Object) {
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from.DeepCopyObject()).Elem())
}

// find returns a stored object, which must not be changed.
func find[T client.Object](a *api, name string) (T, bool) {
	object, ok := a.objects[reflect.TypeFor[T]().Elem().Name()][name].(T)
	return object, ok
}

func all[T client.Object](a *api) []T {
	var found []T
	for _, object := range sorted(a.objects[reflect.TypeFor[T]().Elem().Name()]) {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// edit changes a stored object as a controller or a person would.
func edit[T client.Object](a *api, object T, change func(T)) {
	next, _ := object.DeepCopyObject().(T)
	change(next)
	if !reflect.DeepEqual(next, object) {
		a.put(next)
	}
}

// put stores an object, and updates the argument as a reply would.
func (a *api) put(object client.Object) {
	kind := kindOf(object)
	if old, ok := a.objects[kind][object.GetName()]; ok {
		spec := func(o client.Object) reflect.Value { return reflect.ValueOf(o).Elem().FieldByName("Spec") }
		if spec(old).IsValid() && !equality.Semantic.DeepEqual(spec(old).Interface(), spec(object).Interface()) {
			object.SetGeneration(old.GetGeneration() + 1)
		}
	}
	a.version++
	object.SetResourceVersion(strconv.Itoa(a.version))
	if a.objects[kind] == nil {
		a.objects[kind] = map[string]client.Object{}
	}
	a.objects[kind][object.GetName()], _ = object.DeepCopyObject().(client.Object)
	if _, isPod := object.(*corev1.Pod); !isPod && terminating(object) && len(object.GetFinalizers()) == 0 {
		a.drop(object)
	}
}

func (a *api) drop(object client.Object) {
	a.version++
	delete(a.objects[kindOf(object)], object.GetName())
}

// admit refuses a template whose image has "refused" in its name, and changes to Services that are held.
func (a *api) admit(object client.Object) error {
	switch o := object.(type) {
	case *appsv1.StatefulSet:
		if strings.Contains(o.Spec.Template.Spec.Containers[0].Image, "refused") {
			return apierrors.NewForbidden(resourceOf(o), o.Name, errors.New("a policy denies the image"))
		}
	case *corev1.Service:
		if a.w.held["services"] && o.ResourceVersion != "" {
			return apierrors.NewForbidden(resourceOf(o), o.Name, errors.New("a policy denies changes"))
		}
		o.Spec.SessionAffinity, o.Spec.InternalTrafficPolicy = corev1.ServiceAffinityNone, new(corev1.ServiceInternalTrafficPolicyCluster)
		if a.meddles {
			o.Spec.Ports[0].AppProtocol = new("tcp")
		}
	}
	return nil
}

func (a *api) create(object client.Object) error {
	if err := a.admit(object); err != nil {
		return err
	}
	if kindOf(object) == a.refused {
		return apierrors.NewForbidden(resourceOf(object), object.GetName(), errors.New("exceeded quota"))
	}
	if _, ok := a.objects[kindOf(object)][object.GetName()]; ok {
		return apierrors.NewAlreadyExists(resourceOf(object), object.GetName())
	}
	object.SetUID(types.UID("uid-" + strconv.Itoa(a.w.next())))
	object.SetGeneration(1)
	object.SetCreationTimestamp(metav1.NewTime(a.w.now))
	switch o := object.(type) {
	case *corev1.Service:
		if o.Spec.ClusterIP == "" {
			o.Spec.ClusterIP = fmt.Sprint("service-address-", a.w.next())
		}
	case *corev1.PersistentVolumeClaim:
		o.Finalizers = []string{"kubernetes.io/pvc-protection"}
	}
	a.put(object)
	return nil
}

func (a *api) update(object client.Object) error {
	stored, err := a.same(object)
	if err != nil {
		return err
	}
	if stored.GetResourceVersion() != object.GetResourceVersion() {
		return apierrors.NewConflict(resourceOf(object), object.GetName(), errors.New("the object has been modified"))
	}
	if err := errors.Join(a.admit(object), admitGrowth(stored, object)); err != nil {
		return err
	}
	a.put(object)
	return nil
}

// same returns the stored object, provided that it is the one meant.
func (a *api) same(object client.Object) (client.Object, error) {
	stored, ok := a.objects[kindOf(object)][object.GetName()]
	switch {
	case !ok:
		return nil, apierrors.NewNotFound(resourceOf(object), object.GetName())
	case stored.GetUID() != object.GetUID():
		return nil, apierrors.NewConflict(resourceOf(object), object.GetName(), errors.New("the UID differs"))
	}
	return stored, nil
}

func (a *api) delete(object client.Object, dependents metav1.DeletionPropagation) error {
	stored, err := a.same(object)
	if err != nil || terminating(stored) {
		return err
	}
	if dependents == metav1.DeletePropagationOrphan {
		for _, dependent := range a.everything() {
			if metav1.IsControlledBy(dependent, stored) {
				edit(a, dependent, func(o client.Object) { o.SetOwnerReferences(nil) })
			}
		}
	}
	edit(a, stored, func(o client.Object) { o.SetDeletionTimestamp(new(metav1.NewTime(a.w.now))) })
	return nil
}

func (a *api) everything() []client.Object {
	var found []client.Object
	for _, ofKind := range sorted(a.objects) {
		found = append(found, sorted(ofKind)...)
	}
	return found
}

func terminating(object metav1.Object) bool { return object.GetDeletionTimestamp() != nil }
