package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
)

// The checks in this file follow the promises from one incarnation to the next.
// They read two facts off the record, its incarnation and whether that is founded,
// and judge each change of those by the user's requests and the model's truth.

// succession is what is true of the cluster's incarnations.
type succession struct {
	// open is the one to which clients were last let in, and past are those before it.
	open member.Incarnation
	past []member.Incarnation
	// warrant is set from a fence until an incarnation is founded.
	warrant *warrant
	// installed is the log with which each incarnation that was not founded empty began.
	installed map[member.Incarnation][]entry
	// plans are all that the status has shown, by ID.
	plans map[string]v1alpha1.RecoveryStatus
	// archived is how far the archive had got when each restore was asked for, by its name.
	archived map[string]member.Point
	// highest is the latest revision that a client has seen.
	highest member.Revision
}

// warrant is the leave to replace an incarnation.
type warrant struct {
	empty bool
	// objection says why a log is not what was allowed, if it is not.
	objection func(log []entry) string
}

func lastOf(log []entry) entry { return log[len(log)-1] }

// watchRecord follows each write of the operator's.
func (w *World) watchRecord(object client.Object) {
	var record struct {
		Incarnation member.Incarnation `json:"incarnation"`
		Founded     bool               `json:"founded"`
		Takeover    struct{ Phase string }
	}
	stored, ok := object.(*corev1.ConfigMap)
	if !ok || json.Unmarshal([]byte(stored.Data["record.json"]), &record) != nil {
		return
	}
	w.watchTakeover(record.Incarnation, record.Takeover.Phase)
	switch s := &w.succession; {
	case record.Founded && record.Takeover.Phase == "" && s.open == "" && w.old.size > 0:
		w.old.forgotten = true
	case record.Founded && record.Incarnation != s.open:
		w.succeed(record.Incarnation)
	case record.Founded && s.warrant != nil:
		s.warrant = nil
		for _, v := range w.volumes {
			v.unread = v.unread && v.data != nil && v.data.cluster != string(s.open)
		}
	case !record.Founded && s.open != "" && s.warrant == nil:
		s.warrant = w.warrantFence()
	}
}

// warrantFence finds who has allowed it.
func (w *World) warrantFence() *warrant {
	var asked []*warrant
	for _, op := range all[*v1alpha1.ClusterOperation](w.api) {
		switch restore, recovery := op.Spec.Restore, op.Spec.Recover; {
		case op.Status.Phase.Ended():
		case restore != nil && string(restore.Replaces) == string(w.succession.open):
			asked = append(asked, w.warrantRestore(op))
		case recovery != nil:
			if plan, shown := w.succession.plans[recovery.Plan]; shown {
				asked = append(asked, w.warrantRecovery(plan))
			}
		}
	}
	cluster, _ := w.cluster()
	if cluster.Spec.Repair.QuorumLoss == v1alpha1.QuorumLossAutomatic && !w.couldElect() {
		asked = append(asked, w.warrantProof())
	}
	if len(asked) == 0 {
		w.violate(1, "incarnation %s is fenced with neither approval nor proof", w.succession.open)
	}
	return &warrant{
		empty: slices.ContainsFunc(asked, func(one *warrant) bool { return one.empty }),
		objection: func(log []entry) (objection string) {
			for _, one := range asked {
				if objection = one.objection(log); objection == "" {
					break
				}
			}
			return objection
		},
	}
}

func (w *World) warrantRestore(op *v1alpha1.ClusterOperation) *warrant {
	restore, archived := op.Spec.Restore, w.succession.archived[op.Name]
	return &warrant{empty: restore.Empty, objection: func(log []entry) string {
		switch last, from := lastOf(log), member.Incarnation(restore.SourceIncarnation); {
		case restore.Empty:
			return "it was to have no data"
		case restore.Revision != 0 && last.revision != member.Revision(restore.Revision):
			return fmt.Sprintf("it was to end at revision %d", restore.Revision)
		case restore.Time != "" && (last.at.After(restore.Moment()) || w.writtenBetween(last, restore.Target)):
			return "it was to be as at " + restore.Time
		case restore.Revision == 0 && restore.Time == "" && cmp.Or(from, member.Incarnation(restore.Replaces)) == archived.Incarnation && last.revision < archived.Revision:
			return fmt.Sprintf("the archive had got to revision %d", archived.Revision)
		}
		return ""
	}}
}

// writtenBetween reports whether the next write after an entry came no later than a target.
func (w *World) writtenBetween(last entry, target v1alpha1.Target) bool {
	return slices.ContainsFunc(w.store.acknowledged, func(e entry) bool {
		return e.revision == last.revision+1 && e.at.After(last.at) && !e.at.After(target.Moment())
	})
}

// warrantRecovery holds the operator to the best of all that the plan has listed.
func (w *World) warrantRecovery(plan v1alpha1.RecoveryStatus) *warrant {
	var promised int64
	for _, s := range plan.Survivors {
		if claim, ok := find[*corev1.PersistentVolumeClaim](w.api, s.Name); s.Name == plan.Source || ok && !terminating(claim) {
			promised = max(promised, s.Revision)
		}
	}
	if plan.Archive != nil && (plan.Source == v1alpha1.SourceArchive || promised != 0) {
		promised = max(promised, plan.Archive.Revision)
	}
	for _, seat := range plan.Unread {
		if v, ok := w.volumeOf(seat); ok && v.data != nil && !w.answers(w.agents[seat+"-0"]) {
			v.unread = true
		}
	}
	return atLeast(member.Revision(promised), "plan "+plan.ID)
}

// warrantProof holds the operator to the best of all that is left, within its reach or not.
func (w *World) warrantProof() *warrant {
	var best member.Revision
	for _, r := range w.intact() {
		best = max(best, r.last().revision)
	}
	cluster, _ := w.cluster()
	if backup := cluster.Spec.Backup; backup != nil {
		if h := w.bucket.at(backup.URL).history(w.succession.open); h != nil {
			best = max(best, lastOf(h.log).revision)
		}
	}
	return atLeast(best, "the newest source")
}

func atLeast(revision member.Revision, source string) *warrant {
	return &warrant{objection: func(log []entry) string {
		if lastOf(log).revision >= revision {
			return ""
		}
		return fmt.Sprintf("%s has revision %d", source, revision)
	}}
}

// intact returns the open incarnation's sound data, wherever it is.
func (w *World) intact() (intact []*replica) {
	for _, v := range sorted(w.volumes) {
		if r := v.data; v.sound() && r.cluster == string(w.succession.open) {
			intact = append(intact, r)
		}
	}
	return intact
}

// couldElect reports whether a quorum would form if every volume came back.
func (w *World) couldElect() bool {
	intact := w.intact()
	return slices.ContainsFunc(intact, func(r *replica) bool {
		list := r.last().members
		return w.holdsAcknowledged(r) && len(slices.DeleteFunc(slices.Clone(intact), func(r *replica) bool { return !r.votes(list) })) >= majority(list)
	})
}

// checkInstall precedes it.
func (w *World) checkInstall(founder *agent) {
	s, log := &w.succession, founder.volume.seeded.log
	if _, twice := s.installed[founder.config.Incarnation]; twice {
		w.violate(3, "incarnation %s is founded twice", founder.config.Incarnation)
	}
	if s.installed[founder.config.Incarnation] = log; s.open == "" {
		return
	}
	for _, a := range sorted(w.agents) {
		if a.config.Incarnation == s.open && (w.stoppable(a) || w.selects(a.config.Seat, a.pod) || w.selects(name+"-client", a.pod)) {
			w.violate(1, "%s installs before %s, of the old incarnation, is shut out", founder.config.Seat, a.config.Seat)
		}
	}
	source := log[:len(log)-1]
	if s.warrant == nil {
		w.violate(1, "%s installs although nothing was fenced", founder.config.Seat)
	} else if objection := s.warrant.objection(source); objection != "" {
		w.violate(1, "%s installs data that ends at revision %d, but %s", founder.config.Seat, lastOf(source).revision, objection)
	}
}

// succeed holds the cluster to another incarnation's data from now on.
func (w *World) succeed(next member.Incarnation) {
	s := &w.succession
	log, restored := s.installed[next]
	switch {
	case slices.Contains(s.past, next):
		w.violate(1, "the cluster goes back to incarnation %s, although clients have had %s", next, s.open)
	case restored && s.open != "" && lastOf(log).revision <= s.highest:
		w.violate(1, "incarnation %s starts at revision %d, and clients have seen %d", next, lastOf(log).revision, s.highest)
	case restored && w.old.size > 0 && s.open == "" && !w.holdsAcknowledged(&replica{log: log}):
		w.violate(1, "the copy lacks an acknowledged write")
	case restored:
		lost := slices.DeleteFunc(slices.Clone(w.store.acknowledged), func(e entry) bool {
			return !e.write || slices.ContainsFunc(log, func(kept entry) bool { return kept.serial == e.serial })
		})
		w.steps = append(w.steps, fmt.Sprintf("(%s goes on from revision %d; acknowledged writes lost: %d)", next, log[len(log)-2].revision, len(lost)))
	case len(w.store.acknowledged) > 0 && (s.warrant == nil || !s.warrant.empty):
		w.violate(4, "incarnation %s, which is empty, takes the place of %s", next, s.open)
	case s.open != "":
		w.steps = append(w.steps, fmt.Sprintf("(%s starts empty)", next))
		fallthrough
	default:
		s.highest = 0
	}
	if s.open != "" {
		s.past = append(s.past, s.open)
	}
	s.open, s.warrant, w.store.acknowledged, w.store.acknowledgedBy = next, nil, log, next
}

// checkService is for every tick.
func (w *World) checkService() {
	for _, a := range sorted(w.agents) {
		if a.running != nil && w.selects(name+"-client", a.pod) && a.running.cluster != string(w.succession.open) && w.succession.open != "" {
			w.violate(1, "the client Service leads to %s, of incarnation %s and not %s", a.config.Seat, a.running.cluster, w.succession.open)
		}
	}
}

// superseded reports whether another incarnation runs in the place of an agent's.
// The model has one leader, and that of a cluster which nobody can reach is of no interest.
func (w *World) superseded(a *agent) bool {
	if w.old.static && w.leadsToOld() && w.oldReplicas() > 0 {
		return !a.old()
	}
	return !w.selects(a.config.Seat, a.pod) && slices.ContainsFunc(sorted(w.agents), func(other *agent) bool {
		return other.running != nil && other.config.Incarnation != a.config.Incarnation && w.selects(other.config.Seat, other.pod)
	})
}
