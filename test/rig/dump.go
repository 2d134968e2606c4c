package rig

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const (
	dumpedLines = 40
	dumpedWidth = 400
)

// A DumpError is a failure, with what could be seen at the time.
type DumpError struct {
	Err  error
	Dump string
}

func (e *DumpError) Error() string { return e.Err.Error() + "\n" + e.Dump }
func (e *DumpError) Unwrap() error { return e.Err }

// Explain adds a dump of the cluster to an error, if there is one.
func (c *Cluster) Explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == context.Canceled {
		return err
	}
	return &DumpError{Err: err, Dump: c.Dump(ctx)}
}

// afterwards gives a little time to look around, even if ctx has ended.
func afterwards(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
}

// Dump describes the cluster for someone who has to find out what went wrong:
// status, record, objects, events, and the operator's and members' logs.
func (c *Cluster) Dump(ctx context.Context) string {
	ctx, cancel := afterwards(ctx)
	defer cancel()
	var status []byte
	object, err := c.Get(ctx)
	if err == nil {
		status, err = yaml.Marshal(object.ClusterStatus())
	}
	var record corev1.ConfigMap
	recordErr := c.rig.Kube.Get(ctx, c.Key(c.Name+"-state"), &record)
	return section(fmt.Sprintf("status of %s/%s, at generation %d", c.Namespace, c.Name, object.GetGeneration()), string(status), err) +
		section("record", fmt.Sprint(record.Data), recordErr) +
		c.operatorLogs(ctx) + c.rig.dumpNamespace(ctx, c.Namespace)
}

// operatorLogs covers any release.
func (c *Cluster) operatorLogs(ctx context.Context) string {
	var pods corev1.PodList
	if err := c.rig.Kube.List(ctx, &pods, client.MatchingLabels{componentLabel: "operator"}); err != nil {
		return section("operator", "", err)
	}
	var dump strings.Builder
	for _, pod := range pods.Items {
		text, err := c.rig.Logs(ctx, pod.Namespace, pod.Name)
		dump.WriteString(section("log of "+pod.Name, OperatorTail(text, c.Namespace), err))
	}
	return dump.String()
}

func (r *Rig) dumpNamespace(ctx context.Context, namespace string) string {
	var dump strings.Builder
	objects, err := r.Kubectl(ctx, "get", "--namespace", namespace, "pods,persistentvolumeclaims", "--output=wide")
	dump.WriteString(section("objects", objects, err))
	events, err := r.Kubectl(ctx, "events", "--namespace", namespace)
	dump.WriteString(section("events", tail(events), err))
	var pods corev1.PodList
	if err := r.Kube.List(ctx, &pods, client.InNamespace(namespace)); err != nil {
		dump.WriteString(section("pods", "", err))
	}
	for _, pod := range pods.Items {
		text, err := r.Logs(ctx, namespace, pod.Name)
		dump.WriteString(section("log of "+pod.Name, tail(text), err))
	}
	return dump.String()
}

// Logs returns the log of a pod's first container. It gives up soon, because a
// node that is off never answers.
func (r *Rig) Logs(ctx context.Context, namespace, pod string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	var object corev1.Pod
	if err := r.Kube.Get(ctx, client.ObjectKey{Namespace: namespace, Name: pod}, &object); err != nil {
		return "", err
	}
	text, err := r.Client().CoreV1().Pods(namespace).GetLogs(pod, &corev1.PodLogOptions{Container: object.Spec.Containers[0].Name}).DoRaw(ctx)
	return string(text), err
}

func section(title, text string, err error) string {
	if err != nil {
		text = err.Error()
	}
	return fmt.Sprintf("--- %s\n%s\n", title, strings.TrimSpace(text))
}

// OperatorTail keeps the gist of what an operator last logged about a namespace,
// and whatever is not an entry at all, such as a panic.
func OperatorTail(log, namespace string) string {
	var kept strings.Builder
	for line := range strings.Lines(log) {
		var entry struct{ Time, Msg, Namespace, Err, Error string }
		if json.Unmarshal([]byte(line), &entry) != nil {
			kept.WriteString(line)
		} else if entry.Namespace == namespace {
			fmt.Fprintln(&kept, entry.Time, entry.Msg, entry.Err+entry.Error)
		}
	}
	return tail(kept.String())
}

// tail cuts a log down to a size that can be read in an error.
func tail(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	lines = lines[max(0, len(lines)-dumpedLines):]
	for i, line := range lines {
		lines[i] = line[:min(len(line), dumpedWidth)]
	}
	return strings.Join(lines, "\n")
}
