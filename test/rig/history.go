package rig

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/test/contract"
)

// A History is every status that a cluster has had since Watch.
type History struct {
	mu       sync.Mutex
	statuses []v1alpha1.ClusterStatus
	times    []time.Time
}

// Watch records the cluster's statuses until ctx ends. The cluster need not
// exist yet, and it or its CRD may be deleted and come back.
func (c *Cluster) Watch(ctx context.Context) *History {
	h := &History{}
	go func() {
		for ; ctx.Err() == nil; time.Sleep(pollPeriod) {
			watch, err := c.rig.Kube.Watch(ctx, c.Kind.blankList(),
				client.InNamespace(c.Namespace), client.MatchingFields{"metadata.name": c.Name})
			if err != nil {
				continue
			}
			for event := range watch.ResultChan() {
				if object, ok := event.Object.(v1alpha1.Cluster); ok {
					h.mu.Lock()
					h.statuses, h.times = append(h.statuses, *object.ClusterStatus()), append(h.times, time.Now())
					h.mu.Unlock()
				}
			}
			watch.Stop()
		}
	}()
	return h
}

// Statuses returns what has been seen so far, oldest first.
func (h *History) Statuses() []v1alpha1.ClusterStatus {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.statuses)
}

// CheckContract returns the first breach of the conditions' contract.
func (h *History) CheckContract() error {
	for _, status := range h.Statuses() {
		if err := contract.Check(status); err != nil {
			return fmt.Errorf("%w, in the conditions %+v", err, status.Conditions)
		}
	}
	return nil
}

// String has a line for each change of the Ready condition.
func (h *History) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var text strings.Builder
	var last string
	for i, status := range h.statuses {
		ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
		if ready == nil {
			continue
		}
		if line := strings.TrimSpace(fmt.Sprintf("%s: %s %s", ready.Reason, ready.Message, status.LastError)); line != last {
			fmt.Fprintln(&text, h.times[i].Format("15:04:05.0"), line)
			last = line
		}
	}
	return text.String()
}
