package rig

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/test/lab"
	"github.com/quorate-dev/quorate/test/lab/image"
	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// An Operator is a release of the Helm chart, installed or not.
type Operator struct {
	rig       *Rig
	Namespace string
	Release   string
}

// Operator returns the usual release, which watches every namespace.
func (r *Rig) Operator() *Operator { return r.OperatorAt("quorate-system", "quorate") }

// OperatorAt returns any release.
func (r *Rig) OperatorAt(namespace, release string) *Operator {
	return &Operator{rig: r, Namespace: namespace, Release: release}
}

// Name is that of the release's Deployment and service account.
func (o *Operator) Name() string {
	if strings.Contains(o.Release, "quorate") {
		return o.Release
	}
	return o.Release + "-quorate"
}

// Values are chart values, nested as in values.yaml.
type Values map[string]any

// Install builds and loads the image, and then does as Upgrade does.
func (o *Operator) Install(ctx context.Context, variant image.Variant, values Values) error {
	if err := o.rig.LoadProduct(ctx, variant); err != nil {
		return err
	}
	return o.Upgrade(ctx, variant, values)
}

// Upgrade installs or upgrades the release with an image that is loaded, and
// waits until only its new pods run. Values of earlier calls are forgotten.
func (o *Operator) Upgrade(ctx context.Context, variant image.Variant, values Values) error {
	if err := o.rig.EnsureNamespace(ctx, o.Namespace); err != nil {
		return err
	}
	root, err := workspace.Root()
	if err != nil {
		return err
	}
	binary, err := os.ReadFile(image.OperatorBinary(root, variant))
	if err != nil {
		return err
	}
	if values == nil {
		values = Values{}
	}
	text, err := json.Marshal(values)
	if err != nil {
		return err
	}
	helm := o.rig.Command(ctx, "helm", "upgrade", "--install", o.Release, filepath.Join(root, "charts", "quorate"),
		"--namespace", o.Namespace, "--reset-values", "--force-conflicts", "--take-ownership", "--values", "-",
		"--set-string", "image.tag="+string(variant),
		// The tag never changes, so something else must tell a new build from the one that runs.
		"--set-string", fmt.Sprintf("podAnnotations.build=%.8x", sha256.Sum256(binary)))
	helm.Stdin = bytes.NewReader(text)
	if err := workspace.Run(helm); err != nil {
		return err
	}
	if _, err := o.rig.Kubectl(ctx, "wait", "--for=condition=Established", "crd", Etcd.CRD(), ZooKeeper.CRD()); err != nil {
		return err
	}
	return o.await(ctx)
}

// Uninstall removes the release, if it exists, and waits until its pods are gone.
func (o *Operator) Uninstall(ctx context.Context) error {
	if _, err := o.rig.Helm(ctx, "uninstall", o.Release, "--namespace", o.Namespace, "--ignore-not-found"); err != nil {
		return err
	}
	return Poll(ctx, "the operator's pods are gone", func(ctx context.Context) error { return o.runs(ctx, 0) })
}

// Stop scales the operator to nothing, and waits until its pods are gone.
func (o *Operator) Stop(ctx context.Context) error { return o.scale(ctx, 0) }

// Start undoes Stop, with one replica.
func (o *Operator) Start(ctx context.Context) error { return o.scale(ctx, 1) }

func (o *Operator) scale(ctx context.Context, replicas int) error {
	deployment := &appsv1.Deployment{}
	deployment.Namespace, deployment.Name = o.Namespace, o.Name()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	if err := o.rig.Kube.Patch(ctx, deployment, patch); err != nil {
		return err
	}
	return o.await(ctx)
}

func (o *Operator) await(ctx context.Context) error {
	err := Poll(ctx, "the operator has rolled out", func(ctx context.Context) error {
		var d appsv1.Deployment
		if err := o.rig.Kube.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name()}, &d); err != nil {
			return err
		}
		want := *d.Spec.Replicas
		if s := d.Status; s.ObservedGeneration != d.Generation || s.UpdatedReplicas != want || s.ReadyReplicas != want {
			return fmt.Errorf("of %d pods, %d are current and %d ready", want, s.UpdatedReplicas, s.ReadyReplicas)
		}
		return o.runs(ctx, int(want))
	})
	if err != nil {
		ctx, cancel := afterwards(ctx)
		defer cancel()
		return &DumpError{Err: err, Dump: o.rig.dumpNamespace(ctx, o.Namespace)}
	}
	return nil
}

func (o *Operator) runs(ctx context.Context, want int) error {
	pods, err := o.Pods(ctx)
	if err == nil && len(pods) != want {
		return fmt.Errorf("it has %d pods, want %d", len(pods), want)
	}
	return err
}

// Pods returns the operator's pods.
func (o *Operator) Pods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := o.rig.Kube.List(ctx, &pods, client.InNamespace(o.Namespace),
		client.MatchingLabels{componentLabel: "operator", "app.kubernetes.io/instance": o.Release})
	return pods.Items, err
}

// Writes returns what the operator has asked to change in a namespace since a time.
func (o *Operator) Writes(namespace string, since time.Time) ([]lab.Write, error) {
	writes, err := o.rig.Writes(o.Namespace, o.Name(), since)
	return slices.DeleteFunc(writes, func(w lab.Write) bool { return !strings.Contains(w.URI, "/namespaces/"+namespace+"/") }), err
}
