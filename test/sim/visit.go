package sim

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// This file is to the model what a driver's visit is to a real old cluster.

func (a *agent) survey() {
	var old member.OldCluster
	if a.report.Survey = nil; json.Unmarshal(a.mount.files[member.OldClusterFile], &old) != nil {
		return
	}
	pods, statuses := make([]member.OldPod, len(old.Hosts)), make([]*member.Status, len(old.Hosts))
	for n := range old.Hosts {
		switch peer := a.w.agents[oldSeat(n)]; {
		case peer == nil || peer.running == nil || peer.volume.cutOff || a.volume.cutOff || !a.w.leadsTo(old.Hosts[n], peer):
			pods[n].Problem = "it does not answer"
		case !peer.inQuorum():
			pods[n] = member.OldPod{Member: peer.running.member, Problem: "it is not in touch with a quorum"}
		default:
			pods[n], statuses[n] = member.OldPod{Member: peer.running.member}, peer.status()
		}
	}
	seen := store.Survey(old.Hosts, func(n int) (member.OldPod, *member.Status) { return pods[n], statuses[n] })
	seen.Edition, seen.Freezes, seen.Frozen = string(a.mount.files[member.EditionFile]), !a.w.store.noHandOver, a.w.old.frozen
	if old.Check && !slices.Contains(statuses, nil) {
		seen.Findings = &member.Findings{}
		if a.w.old.static {
			seen.Findings.Unjoinable = "it is static"
		} else if old.PeerCA != a.w.old.secured {
			seen.Findings.Obstacle = "its peers are secured otherwise"
		}
	}
	a.report.Survey = &seen
}

func (a *agent) changeOld(command member.Command) error {
	switch command.Verb {
	case member.Freeze, member.Thaw:
		a.w.old.frozen = command.Verb == member.Freeze
		return nil
	case member.HandOver:
		if !a.w.leads() || !a.w.store.leader.old() {
			return nil
		}
	}
	return a.w.reconfigure(a.addressed(command))
}

// addressed gives a new learner of etcd an address for plain text, while that is how peers dial.
func (a *agent) addressed(command member.Command) member.Command {
	if command.Verb == member.AddLearner && !a.w.store.noHandOver && a.mount.files[member.DialPlainFile] != nil {
		command.Member.Address = "plain"
	}
	return command
}

// hears reports whether a store takes the connections that another makes to it.
func (a *agent) hears(caller *agent) bool {
	if a.w.old.size == 0 || a.running == nil || caller.running == nil {
		return true
	}
	plainOld := func(one *agent) bool { return one.old() && !a.w.old.secured }
	plain := plainOld(caller) || caller.mount.loaded[member.DialPlainFile] != nil
	if !a.w.store.noHandOver { // etcd dials each as the list says
		m, listed := caller.running.last().members.ByID(a.running.member)
		plain = m.Address == "plain" || plainOld(a) || !listed && plain
	}
	if plain {
		return plainOld(a) || a.mount.loaded[member.AcceptPlainFile] != nil
	}
	return !plainOld(a) && !plainOld(caller)
}

// copyOld is what a build obtains.
func (a *agent) copyOld() (*replica, error) {
	if a.survey(); a.report.Survey == nil || a.report.Survey.Status == nil {
		return nil, errNotBuilt
	}
	return a.w.store.leader.running, nil
}

// visitorKeys says how many of the seats' Secrets have the key of the user's client.
func (w *World) visitorKeys() string {
	seats, keys := 0, 0
	for _, secret := range all[*corev1.Secret](w.api) {
		if secret.Data[member.OldClusterFile] != nil {
			seats++
		}
		if secret.Data[member.OldKeyFile] != nil {
			keys++
		}
	}
	return fmt.Sprintf("%d of %d", keys, seats)
}
