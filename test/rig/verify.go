package rig

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

// Verify waits until the cluster is whole, as the store tells it: the member
// list is exactly the wanted voters, they are one cluster, the client Service
// leads to them and nobody else, status agrees, and each has every write that
// the writers had acknowledged. A lost write fails at once.
func (c *Cluster) Verify(ctx context.Context, writers ...*Writer) (View, error) {
	var view View
	err := c.Await(ctx, "the cluster is whole", func(ctx context.Context) (err error) {
		view, err = c.whole(ctx, writers)
		return err
	})
	return view, err
}

func (c *Cluster) whole(ctx context.Context, writers []*Writer) (View, error) {
	// This goes first only because it is cheap.
	if err := c.CheckStatus(ctx, Is(v1alpha1.ConditionReady)); err != nil {
		return View{}, err
	}
	object, err := c.Get(ctx)
	if err != nil {
		return View{}, err
	}
	view, err := c.Voters(ctx, object.ClusterSpec().Size())
	if err != nil {
		return view, err
	}
	for seat := range view.Members {
		for _, w := range writers {
			if err := c.Ask(ctx, seat, w.heldBy); err != nil {
				return view, err
			}
		}
	}
	served, err := c.Served(ctx)
	if err != nil {
		return view, err
	}
	if want := view.Seats(); !slices.Equal(served, want) {
		return view, fmt.Errorf("the client Service leads to %v, want %v", served, want)
	}
	return view, c.CheckStatus(ctx, Is(v1alpha1.ConditionReady), Is(v1alpha1.ConditionAvailable),
		IsNot(v1alpha1.ConditionDegraded), view.agrees)
}

// Served returns the sorted seats to which the client Service leads.
func (c *Cluster) Served(ctx context.Context) ([]string, error) {
	var list discoveryv1.EndpointSliceList
	err := c.rig.Kube.List(ctx, &list, client.InNamespace(c.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: c.Name + "-client"})
	var seats []string
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if ready := endpoint.Conditions.Ready; ready == nil || *ready {
				seats = append(seats, strings.TrimSuffix(endpoint.TargetRef.Name, PodName("")))
			}
		}
	}
	slices.Sort(seats)
	return slices.Compact(seats), err
}

// agrees checks a status against the view of a whole cluster.
func (v View) agrees(s v1alpha1.ClusterStatus) error {
	type summary struct {
		Replicas, Ready, Tolerates int32
		Leader, Version, LastError string
	}
	n := int32(len(v.Members))
	got := summary{s.Replicas, s.ReadyReplicas, s.Tolerates, s.Leader, s.Version, s.LastError}
	if want := (summary{n, n, (n - 1) / 2, v.Leader, v.Version, ""}); got != want {
		return fmt.Errorf("status says %+v, want %+v", got, want)
	}
	listed := map[string]Member{}
	for _, m := range s.Members {
		if _, member := v.Members[m.Name]; !member && m.Role == "" && m.State != v1alpha1.MemberReady {
			continue // a seat that is kept, or on its way out
		}
		role := v1alpha1.RoleFollower
		if m.Name == v.Leader {
			role = v1alpha1.RoleLeader
		}
		if m.State != v1alpha1.MemberReady || m.Role != role {
			return fmt.Errorf("status has %s as a %s %s, want a Ready %s", m.Name, m.State, m.Role, role)
		}
		listed[m.Name] = Member{ID: m.ID}
	}
	if !maps.Equal(listed, v.Members) {
		return fmt.Errorf("status lists %v, and the store %v", listed, v.Members)
	}
	return nil
}
