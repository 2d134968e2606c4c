package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
)

// The checks in this file use the model's truth, never what the operator believes.
// The promises are numbered as in docs/reliability.md.

// violate ends the run.
func (w *World) violate(promise int, format string, args ...any) {
	if w.violated == nil {
		w.violated = fmt.Errorf("promise %d is broken: %s", promise, fmt.Sprintf(format, args...))
		w.log("%v", w.violated)
	}
}

// holdsAcknowledged relies on entries being unique, so that one vouches for all before it.
func (w *World) holdsAcknowledged(r *replica) bool {
	n := len(w.store.acknowledged)
	return n == 0 || len(r.log) >= n && r.log[n-1].serial == w.store.acknowledged[n-1].serial
}

func (w *World) checkLeader(a *agent) {
	// The first leader of another incarnation has no clients. What it holds is for checkInstall.
	if a.config.Incarnation == w.store.acknowledgedBy && !w.holdsAcknowledged(a.running) {
		w.violate(1, "%s leads without an acknowledged write", a.config.Seat)
	}
}

// workingQuorum returns the number of voters if a majority of them runs and is
// not being stopped, and otherwise 0.
func (w *World) workingQuorum() int {
	if !w.leads() || w.steadyVoters() < majority(w.members()) || len(w.store.acknowledged) > 0 && w.store.leader.config.Incarnation != w.store.acknowledgedBy {
		return 0
	}
	return len(w.members().Voters())
}

func (w *World) steadyVoters() int {
	return len(slices.DeleteFunc(w.votersAround(w.store.leader), func(a *agent) bool {
		pod, ok := w.pod(a.config.Seat)
		if !ok || terminating(pod) || pod.UID != a.pod.UID {
			return true
		}
		if a.old() {
			return a.config.Seat >= oldSeat(w.oldReplicas())
		}
		set, ok := find[*appsv1.StatefulSet](w.api, a.config.Seat)
		return !ok && len(pod.OwnerReferences) > 0 || ok && *set.Spec.Replicas == 0
	}))
}

// checkQuorumKept follows each of the operator's changes.
func (w *World) checkQuorumKept(change string, votersBefore int) {
	cluster, exists := w.cluster()
	if votersBefore == 0 || w.succession.warrant != nil || len(w.store.acknowledged) == 0 || !exists || w.old.phase == "Copying" ||
		(terminating(cluster) || cluster.Spec.Size() == 0) && w.oldReplicas() == 0 {
		return
	}
	restart := strings.HasPrefix(change, "evict Pod")
	if restart && votersBefore <= 2 && cluster.Spec.Size() <= 2 || w.workingQuorum() > 0 {
		return
	}
	w.violate(2, "the quorum is gone after: %s", change)
}

// checkPromotion assumes that the newcomer fails.
func (w *World) checkPromotion(command member.Command) {
	voters := w.workingQuorum()
	if command.Verb == member.Promote && voters > 1 && !slices.Contains(w.members().Voters(), command.Member.ID) && w.steadyVoters() < (voters+1)/2+1 {
		w.violate(2, "a quorum would rest on %s, which has only just been promoted", command.Member.Host)
	}
}

// checkVerdict lets a member that is right leave a dispute only if a person has called it wrong, or deleted its claim.
func (w *World) checkVerdict(command member.Command) {
	for _, a := range sorted(w.agents) {
		if command.Verb != member.Remove || a.running == nil || a.running.member != command.Member.ID || a.report.Dispute == "" {
			continue
		}
		claim, claimed := find[*corev1.PersistentVolumeClaim](w.api, a.config.Seat)
		named := slices.ContainsFunc(all[*v1alpha1.ClusterOperation](w.api), func(op *v1alpha1.ClusterOperation) bool {
			return op.Spec.Replace != nil && *op.Spec.Replace == v1alpha1.Replace{Member: a.config.Seat, WrongData: true}
		})
		right := a.running.flaw == 0 && !a.known.Copy
		if right && w.answers(a) && !a.volume.hidden && claimed && !terminating(claim) && !named && w.old.phase == "" {
			w.violate(4, "%s has the right data, and is removed in a dispute", a.config.Seat)
		}
	}
}

// checkFounding allows a founder that is late. One that founds twice is for checkStart.
func (w *World) checkFounding(a *agent) {
	allowed := w.succession.warrant != nil && w.succession.warrant.empty
	if len(w.store.acknowledged) > 0 && w.store.acknowledgedBy != a.config.Incarnation && !allowed {
		w.violate(3, "%s founds a cluster, although one with data exists", a.config.Seat)
	}
}

func (w *World) checkStart(a *agent) {
	r := a.running
	first, known := w.store.lineages[r.member]
	switch {
	case r.damaged || r.foreign:
		w.violate(3, "%s runs on damaged or foreign data", a.config.Seat)
	case r.rolledBack && majority(r.last().members) == 1 && w.leads() && w.store.leader != a:
		w.violate(3, "%s runs on an old copy that is a quorum by itself", a.config.Seat)
	case known && first != r.lineage && !w.unheardOf(r.member):
		w.violate(3, "%s runs as member %s, whose disk was another", a.config.Seat, r.member)
	}
	w.store.lineages[r.member] = r.lineage
}

// unheardOf reports whether a member is a learner wherever it is listed, and has not made itself known. No quorum has counted on it.
func (w *World) unheardOf(id member.ID) bool {
	listed := false
	for _, v := range w.volumes {
		if v.data == nil || len(v.data.log) == 0 {
			continue
		}
		m, ok := v.data.last().members.ByID(id)
		if ok && (m.Started || !m.Learner) {
			return false
		}
		listed = listed || ok
	}
	return listed
}

// checkSettingAside lets a restore to no data clear the way.
func (w *World) checkSettingAside(v *volume, seat string) {
	if warrant := w.succession.warrant; warrant == nil || !warrant.empty || v.data != nil && v.data.foreign {
		w.checkGivingUp(v, seat)
	}
}

// checkGivingUp precedes setting data aside or deleting its volume.
func (w *World) checkGivingUp(v *volume, seat string) {
	if v == nil || v.data == nil {
		return
	}
	cluster, _ := w.cluster()
	switch {
	case v.data.foreign && v.seenForeign:
		w.violate(4, "the foreign data of %s is given up", seat)
	case w.old.phase == "BackedOut" && (!w.leads() || !v.data.votes(w.members())):
	case len(w.store.acknowledged) == 0, terminating(cluster) && cluster.Spec.DeletionPolicy == v1alpha1.DeletionDelete:
	case v.unread && !v.data.foreign:
		w.violate(4, "the data of %s is given up, although it may be newer than the recovery's", seat)
	case w.succession.warrant != nil:
		w.violate(4, "the data of %s is given up before the next incarnation is founded", seat)
	case !w.leads():
		w.violate(4, "the data of %s is given up without a quorum", seat)
	case !v.data.foreign && v.data.votes(w.members()):
		w.violate(4, "the data of %s is given up while it is a voter", seat)
	}
}

// canHeal reports whether a majority of the latest voters still have their data within reach.
func (w *World) canHeal() bool {
	if len(w.store.acknowledged) == 0 {
		return w.leads()
	}
	var intact []*replica
	for _, v := range sorted(w.volumes) {
		if v.sound() && v.data.cluster == string(w.store.acknowledgedBy) && (w.nodes[v.node] != nil || v.node == "" && w.agents[string(v.data.member)] != nil) {
			intact = append(intact, v.data)
		}
	}
	if len(intact) == 0 {
		return false
	}
	best := slices.MaxFunc(intact, compareLogs)
	list := best.last().members
	return w.holdsAcknowledged(best) &&
		len(slices.DeleteFunc(intact, func(r *replica) bool { return r.cluster != best.cluster || !r.votes(list) })) >= majority(list)
}

// checkHealed is for the end of a run, when every passing fault has passed.
func (w *World) checkHealed() {
	holds := func(kind string) bool {
		cluster, _ := w.cluster()
		return meta.IsStatusConditionTrue(cluster.Status.Conditions, kind)
	}
	if !holds(v1alpha1.ConditionReady) && !holds(v1alpha1.ConditionStalled) && !w.canHeal() {
		w.wait(patience)
	}
	cluster, _ := w.cluster()
	switch {
	case !holds(v1alpha1.ConditionReady) && w.canHeal():
		w.violate(6, "the cluster could heal, but is %s", w.Status())
	case !holds(v1alpha1.ConditionReady) && !holds(v1alpha1.ConditionStalled):
		w.violate(8, "the cluster cannot heal, but is %s", w.Status())
	case !holds(v1alpha1.ConditionReady):
	case !w.leads() || len(w.members()) != cluster.Spec.Size() || len(w.votersAround(w.store.leader)) != cluster.Spec.Size():
		w.violate(6, "the cluster is Ready, but its members are not the %d voters asked for", cluster.Spec.Size())
	case slices.ContainsFunc(w.around(w.store.leader), func(a *agent) bool { return !w.holdsAcknowledged(a.running) }):
		w.violate(1, "a member lacks an acknowledged write")
	case slices.ContainsFunc(sorted(w.agents), func(a *agent) bool { return a.config.Version != cluster.Spec.Version }):
		w.violate(6, "the cluster is Ready, but a member does not run %s", cluster.Spec.Version)
	case slices.ContainsFunc(all[*v1alpha1.ClusterOperation](w.api), func(op *v1alpha1.ClusterOperation) bool { return !op.Status.Phase.Ended() }):
		w.violate(6, "an operation never ends: %s", w.Status())
	default:
		if cluster.Spec.Backup != nil { // the status follows the end of the archive
			w.held["clients"] = true
			w.wait(quiet)
		}
		settled := w.now
		if w.wait(quiet); w.operator.lastWrite.After(settled) {
			w.violate(8, "the operator still writes")
		}
	}
}

// checkLeftovers wants the objects of a run in which the operator never died.
func (w *World) checkLeftovers() {
	var seats []string
	for _, a := range sorted(w.agents) {
		if seats = append(seats, a.config.Seat); a.volume.staged != nil {
			w.violate(5, "%s still has staged data", a.config.Seat)
		}
	}
	cluster, _ := w.cluster()
	for _, object := range w.api.everything() {
		seat, kind := object.GetLabels()[v1alpha1.LabelMember], kindOf(object)
		kept := slices.ContainsFunc(cluster.Status.Members, func(m v1alpha1.MemberStatus) bool { return m.Name == seat })
		current := object.GetLabels()[v1alpha1.LabelIncarnation] == cluster.Status.Incarnation
		if seat != "" && (!slices.Contains(seats, seat) || !current) && (kind != "PersistentVolumeClaim" || !kept) {
			w.violate(5, "%s %s is left over", kind, object.GetName())
		}
	}
}

// checkSelfReliance restarts every member with no operator, and then wants a new one to find nothing to do.
func (w *World) checkSelfReliance() {
	members := w.members().Voters()
	w.log("every pod is deleted while the operator is down")
	_ = w.strike("stop-operator", nil)
	for _, a := range sorted(w.agents) {
		_ = w.strikeOne("delete-pod", a.config.Seat)
	}
	if !w.await(quiet, func() bool { return w.workingQuorum() > 0 && w.steadyVoters() == len(members) }) || !slices.Equal(w.members().Voters(), members) {
		w.violate(7, "the members do not come back by themselves")
	}
	w.wait(time.Second)
	w.operator.stopped = false
	w.operator.onChange = func(change string) {
		// It must find out for itself what a webhook insists on, and give a new archiver its orders.
		if !strings.HasPrefix(change, "assign ") && (!w.api.meddles || !strings.HasPrefix(change, "update Service ")) {
			w.violate(5, "a new operator changes a cluster that was settled: %s", change)
		}
	}
	w.wait(2 * time.Second)
	w.operator.onChange = nil
}

// sound reports whether a volume has data that could serve again.
func (v *volume) sound() bool {
	return v.data != nil && !v.data.damaged && !v.data.rolledBack && (v.identity == nil || v.identity.Diverged == "")
}
