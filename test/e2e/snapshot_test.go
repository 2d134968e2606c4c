//go:build lab

package e2e

import (
	"context"
	"fmt"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

var (
	podKind         = schema.GroupVersionKind{Version: "v1", Kind: "Pod"}
	claimKind       = schema.GroupVersionKind{Version: "v1", Kind: "PersistentVolumeClaim"}
	secretKind      = schema.GroupVersionKind{Version: "v1", Kind: "Secret"}
	serviceKind     = schema.GroupVersionKind{Version: "v1", Kind: "Service"}
	configMapKind   = schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}
	statefulSetKind = schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "StatefulSet"}
	budgetKind      = schema.GroupVersionKind{Group: "policy", Version: "v1", Kind: "PodDisruptionBudget"}

	everyKind = []schema.GroupVersionKind{podKind, claimKind, secretKind, serviceKind, configMapKind, statefulSetKind, budgetKind}
)

// liveObjects returns the UIDs of the cluster's objects that are not being deleted.
func (c *cluster) liveObjects(ctx context.Context, kinds []schema.GroupVersionKind) (map[string]string, error) {
	uids := map[string]string{}
	for _, kind := range kinds {
		var list metav1.PartialObjectMetadataList
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := env.Kube.List(ctx, &list, client.InNamespace(c.Namespace), client.MatchingLabels{v1alpha1.LabelCluster: c.Name}); err != nil {
			return nil, err
		}
		for _, object := range list.Items {
			if object.DeletionTimestamp == nil {
				uids[kind.Kind+"/"+object.Name] = string(object.UID)
			}
		}
	}
	return uids, nil
}

// unchanged returns a check that the cluster has the very objects of these kinds that it has now.
func (c *cluster) unchanged(kinds ...schema.GroupVersionKind) func(context.Context) error {
	c.t.Helper()
	want, err := c.liveObjects(c.ctx, kinds)
	c.must(err)
	return func(ctx context.Context) error {
		got, err := c.liveObjects(ctx, kinds)
		if diff := cmp.Diff(want, got); err == nil && diff != "" {
			return fmt.Errorf("objects were created or deleted (-before +now):\n%s", diff)
		}
		return err
	}
}

// all joins checks into one.
func all(checks ...func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, check := range checks {
			if err := check(ctx); err != nil {
				return err
			}
		}
		return nil
	}
}
