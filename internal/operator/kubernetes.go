package operator

import (
	"context"
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

// apiWriter is the Writer for a real API server.
type apiWriter struct {
	client client.Client
	core   rest.Interface
}

func (w apiWriter) Create(ctx context.Context, object client.Object) error {
	return w.client.Create(ctx, object)
}

func (w apiWriter) Try(ctx context.Context, object client.Object) error {
	return w.client.Create(ctx, object, client.DryRunAll)
}

func (w apiWriter) Update(ctx context.Context, object client.Object) error {
	return w.client.Update(ctx, object)
}

func (w apiWriter) UpdateFinalizers(ctx context.Context, cluster v1alpha1.Cluster) error {
	return w.patchMetadata(ctx, cluster, "finalizers", cluster.GetFinalizers())
}

func (w apiWriter) RemoveAnnotation(ctx context.Context, cluster v1alpha1.Cluster, key string) error {
	return w.patchMetadata(ctx, cluster, "annotations", map[string]any{key: nil})
}

// patchMetadata is no update, because that would respell the user's spec.
func (w apiWriter) patchMetadata(ctx context.Context, cluster v1alpha1.Cluster, field string, value any) error {
	text, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": cluster.GetResourceVersion(), field: value}})
	if err != nil {
		return err
	}
	return w.client.Patch(ctx, cluster, client.RawPatch(types.MergePatchType, text))
}

func (w apiWriter) UpdateStatus(ctx context.Context, object client.Object) error {
	return w.client.Status().Update(ctx, object)
}

func (w apiWriter) Delete(ctx context.Context, object client.Object, dependents metav1.DeletionPropagation) error {
	return w.client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())}, client.PropagationPolicy(dependents))
}

func (w apiWriter) Kill(ctx context.Context, pod *corev1.Pod) error {
	return w.client.Delete(ctx, pod, client.Preconditions{UID: new(pod.UID)}, client.GracePeriodSeconds(1))
}

// Evict makes one attempt. A budget that is still being counted asks for another
// in ten seconds, by when the guard's word would be stale.
func (w apiWriter) Evict(ctx context.Context, pod *corev1.Pod) error {
	return w.core.Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).
		Body(&policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
			DeleteOptions: &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(pod.UID))},
		}).Do(ctx).Error()
}
