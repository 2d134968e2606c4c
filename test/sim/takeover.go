package sim

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

// stormATakeover strikes one at any of its steps, and may back out of it.
func (w *World) stormATakeover() error {
	shape := pick(w, "", "", "hooked", "secured", "secured hooked", "static", "static", "controlled", "nameless", "static nameless")
	shape += pick(w, "", " ordered")
	from := oldName + pick(w, "", ",allowDowntime", ",allowDowntime")
	if strings.Contains(shape, "secured") {
		from += ",peerCA"
	}
	w.play(pick(w, models...).script, "put-secret company=ca", "old "+pick(w, "1", "3", "3", "3", "5")+" "+shape, "wait 5s", w.dice(),
		fmt.Sprintf("apply replicas=%s version=3.6.17 replaceAfter=1m fromCluster=%s", pick(w, "1", "3", "3", "3"), from))
	for range pick(w, 1, 2, 2, 3, 4) {
		w.play("maybe "+pick(w, "begin-", "add-learner", "promote", "begin-retiring", "scale-old", "remove", "end-retiring", "dial-securely", "stage", "install", "back-out"),
			w.aim(w.meddle(from)), "wait "+pick(w, "0s", "0s", "1s", "2s", "5s", "20s"), w.dice())
	}
	w.play("heal-takeover")
	return w.violated
}

// meddle destroys no more than leaves a quorum.
func (w *World) meddle(from string) string {
	old := oldSeat(w.choice.IntN(w.old.size))
	loss := "delete-pod SEAT"
	if w.workingQuorum() > 0 && w.steadyVoters() > majority(w.members()) && w.old.phase != "Copying" {
		loss = pick(w, "wipe SEAT", "damage SEAT", "delete-claim SEAT\ndelete-pod SEAT")
	}
	return pick(w,
		"apply fromCluster=", "apply fromCluster=", "apply fromCluster=\nwait 3s\napply fromCluster="+from, "apply replicas="+pick(w, "0", "1", "3"), loss, loss,
		"delete-pod SEAT", "kill-store SEAT", "cut-off SEAT", "cut-off "+old, "delete-old-pod "+old, "hold "+old+"\ndelete-old-pod "+old,
		"delete-record", "delete-status", "second-operator", "stop-operator", "lead SEAT", "request restart", "delete-statefulset SEAT",
	)
}

// healTakeover wants one that was backed out of to leave the old cluster serving, and then has it done after all.
func (w *World) healTakeover() error {
	if w.applied == nil {
		return errNoTarget
	}
	if err := w.Run("dice 0\ncalm\nrelease-old\napply replicas=3"); err != nil {
		return err
	}
	if w.wait(5 * time.Second); w.old.forgotten || w.old.phase == "" && w.applied.Spec.Bootstrap == nil {
		if !w.leadsToOld() {
			w.violate(6, "a takeover that is not on record has taken the old cluster's clients")
		}
		return nil
	}
	if w.applied.Spec.Bootstrap == nil {
		w.await(5*time.Minute, func() bool { return strings.Contains(w.Status(), "(BackedOut)") || w.is(v1alpha1.ConditionReady) })
		written := len(w.store.acknowledged)
		if w.wait(10 * time.Second); len(w.store.acknowledged) == written && w.canHeal() {
			w.violate(6, "no client is served after backing out: %s", w.Status())
		}
	}
	from := oldName + ",allowDowntime"
	if w.old.secured {
		from += ",peerCA"
	}
	if _, exists := find[*corev1.Secret](w.api, "company"); !exists {
		_ = w.putSecret("company=ca")
	}
	_ = w.Run("apply fromCluster=" + from)
	w.await(5*time.Minute, func() bool { return w.old.phase == "Done" })
	if w.old.phase != "Done" && w.canHeal() {
		w.violate(6, "the takeover does not end: %s", w.Status())
	}
	if w.old.phase != "Done" {
		_ = w.Run("prune-old")
	}
	return w.heal(nil)
}
