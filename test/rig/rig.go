// Package rig drives Quorate in the lab as a user would: it installs the chart,
// creates clusters, writes to them, breaks them, and asks the store itself how
// they are. The end-to-end tests, the demo and the benchmarks share it, so it
// returns errors and knows nothing of package testing. Of the operator it knows
// only the public names, and what can be read from the store.
package rig

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/test/lab"
)

const (
	// Patience is how long Poll waits if its context has no deadline. It is
	// there to end a wait that is hopeless, not to judge speed.
	Patience = 3 * time.Minute

	pollPeriod = 200 * time.Millisecond
)

// A Rig is the lab, with a client that knows Quorate's kinds. It is safe for
// concurrent use.
type Rig struct {
	*lab.Lab
	// Kube is an administrator's client, with no cache.
	Kube client.WithWatch
}

// Up returns a rig on the running lab, starting one if there is none.
func Up(ctx context.Context, options lab.Options) (*Rig, error) {
	l, err := lab.Up(ctx, options)
	if err != nil {
		return nil, err
	}
	kinds := runtime.NewScheme()
	if err := errors.Join(scheme.AddToScheme(kinds), v1alpha1.AddToScheme(kinds)); err != nil {
		return nil, err
	}
	log.SetLogger(logr.Discard())
	kube, err := client.NewWithWatch(l.RESTConfig(), client.Options{Scheme: kinds})
	if err != nil {
		return nil, err
	}
	return &Rig{Lab: l, Kube: kube}, nil
}

// NewNamespace creates a namespace with a fresh name that starts with prefix.
// It enforces the restricted Pod Security level.
func (r *Rig) NewNamespace(ctx context.Context, prefix string) (string, error) {
	return r.createNamespace(ctx, metav1.ObjectMeta{GenerateName: prefix + "-"})
}

// EnsureNamespace is NewNamespace for a fixed name, which may exist already.
func (r *Rig) EnsureNamespace(ctx context.Context, name string) error {
	_, err := r.createNamespace(ctx, metav1.ObjectMeta{Name: name})
	return client.IgnoreAlreadyExists(err)
}

func (r *Rig) createNamespace(ctx context.Context, meta metav1.ObjectMeta) (string, error) {
	meta.Labels = map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
	namespace := &corev1.Namespace{ObjectMeta: meta}
	if err := r.Kube.Create(ctx, namespace); err != nil {
		return "", err
	}
	// Pods are refused until the account exists, and their controllers then back off.
	return namespace.Name, Poll(ctx, "namespace "+namespace.Name+" has its service account", func(ctx context.Context) error {
		return r.Kube.Get(ctx, client.ObjectKey{Namespace: namespace.Name, Name: "default"}, &corev1.ServiceAccount{})
	})
}

// DeleteNamespace starts a namespace's deletion.
func (r *Rig) DeleteNamespace(ctx context.Context, name string) error {
	return client.IgnoreNotFound(r.Kube.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
}

// AwaitGone waits until an object no longer exists, or another has its name.
func (r *Rig) AwaitGone(ctx context.Context, object client.Object) error {
	return Poll(ctx, fmt.Sprintf("%T %s is gone", object, object.GetName()), func(ctx context.Context) error {
		now := object.DeepCopyObject().(client.Object)
		if err := r.Kube.Get(ctx, client.ObjectKeyFromObject(object), now); err != nil {
			return client.IgnoreNotFound(err)
		}
		if object.GetUID() != "" && now.GetUID() != object.GetUID() {
			return nil
		}
		return fmt.Errorf("it is there, with the finalizers %q", now.GetFinalizers())
	})
}

type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks an error that waiting cannot cure, so that Poll returns it at once.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// Poll calls check until it returns nil. what completes "waiting until".
func Poll(ctx context.Context, what string, check func(context.Context) error) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, Patience)
		defer cancel()
	}
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if errors.As(err, new(finalError)) {
			return fmt.Errorf("while waiting until %s: %w", what, err)
		}
		// A check that the deadline cut short says less than the one before.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting until %s: %w", what, last)
		case <-time.After(pollPeriod):
		}
	}
}
