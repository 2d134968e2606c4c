package operator

import (
	"context"
	"errors"
	"fmt"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/quorate-dev/quorate/internal/member"
)

var errNotLive = errors.New("no change rests on the cache")

// change is the only way to alter Kubernetes or a store, status and events aside.
func (p *pass) change(ctx context.Context, what string, do func() error) error {
	p.attempts++
	if !p.live {
		return errNotLive
	}
	failBefore()
	if err := do(); err != nil {
		return fmt.Errorf("%s: %w", what, err)
	}
	failAfter()
	p.changes++
	log.FromContext(ctx).Info(what)
	return nil
}

// The gofail comments become code in the test image only.

func failBefore() {
	defer exitOnPanic()
	// gofail: var beforeChange struct{}
}

func failAfter() {
	defer exitOnPanic()
	// gofail: var afterChange struct{}
}

// exitOnPanic makes a failpoint end the process, which outlives other panics.
func exitOnPanic() {
	if cause := recover(); cause != nil {
		fmt.Fprintln(os.Stderr, "panic:", cause)
		os.Exit(2)
	}
}

// create makes an object. If the name is taken, the error says by whom.
func create[T client.Object](ctx context.Context, p *pass, on shelf[T], object T) error {
	name := object.GetName()
	err := p.change(ctx, "create "+kindOf(object)+" "+name, func() error { return p.Writer.Create(ctx, object) })
	if err == nil {
		on[name] = object
	}
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	existing, found, err := lookUp[T](ctx, p, object.GetNamespace(), name)
	switch {
	case err != nil:
		return err
	case found && !p.owns(existing):
		return p.conflict(existing)
	case found:
		on[name] = existing
	}
	return member.NotNow("%s %s changed while it was being created", kindOf(object), name)
}

func update[T client.Object](ctx context.Context, p *pass, on shelf[T], object T) error {
	err := p.change(ctx, "update "+kindOf(object)+" "+object.GetName(), func() error { return p.Writer.Update(ctx, object) })
	switch {
	case apierrors.IsNotFound(err):
		return member.NotNow("%s %s was deleted while it was being updated", kindOf(object), object.GetName())
	case err == nil:
		on[object.GetName()] = object
	}
	return err
}

// remove deletes the very object that was read, unless it is going already.
func (p *pass) remove(ctx context.Context, object client.Object, dependents metav1.DeletionPropagation) error {
	if terminating(object) {
		return nil
	}
	return p.change(ctx, "delete "+kindOf(object)+" "+object.GetName(), func() error {
		return client.IgnoreNotFound(p.Writer.Delete(ctx, object, dependents))
	})
}
