package sim

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

// sound undoes every edit that cannot work. Its version is the one that can be reached from any other.
const sound = "apply paused=false mode=Automatic version=3.6.17 image= size=8Gi quota=2Gi defragmentEvery= passwordSecret= "

// heal puts right all that can pass, and gives the cluster a sound spec. It must then
// heal, or if too much data is gone, stall and heal once a person does as its status says.
func (w *World) heal(fields []string) error {
	if w.applied == nil {
		return errNoTarget
	}
	if flags := w.applied.Spec.Etcd.Flags; flags[badFlag] != "" || flags[fickleFlag] != "" {
		fields = append(fields, "flag=calm")
	}
	if backup := w.applied.Spec.Backup; backup != nil && backup.URL == urlOf("theirs") {
		fields = append(fields, "backup=ours")
	}
	if w.applied.Spec.TLS.CASecret != "" {
		_ = w.putSecret(string(w.applied.Spec.TLS.CASecret) + "=sound")
	}
	for _, claim := range all[*corev1.PersistentVolumeClaim](w.api) {
		if terminating(claim) { // its pod cannot be made anew, so only the kubelet can bring it back
			_ = change(w, claim.Name+"-0", func(p *corev1.Pod) { delete(p.Labels, crashLabel) })
		}
	}
	w.passFaults()
	if err := w.Run("dice 0\n" + sound + strings.Join(fields, " ")); err != nil {
		return err
	}
	w.converge()
	w.arbitrate()
	// Where spec.version was lowered while the record and every workload were lost, nothing says what the data needs.
	if w.forgotTemplates && strings.Contains(w.Status(), newerData) {
		_ = w.Run("apply version=" + versions[len(versions)-1])
		w.converge()
	}
	w.rescue()
	if strings.Contains(w.Status(), "Stalled (RotatingCA)") {
		_ = w.Run("request rotate-ca=finish\nwait 2m\nsettle")
	}
	if w.checkHealed(); !w.is(v1alpha1.ConditionReady) {
		w.violate(6, "all was done that the status said, but the cluster is %s", w.Status())
	}
	for _, check := range []func(){w.checkLeftovers, w.checkSelfReliance} {
		if w.violated == nil {
			check()
		}
	}
	return w.violated
}

func (w *World) is(condition string) bool {
	cluster, ok := w.cluster()
	return ok && cluster.Status.ObservedGeneration == cluster.Generation && meta.IsStatusConditionTrue(cluster.Status.Conditions, condition)
}

// await lets time pass until something is true, for at most so long.
func (w *World) await(limit time.Duration, done func() bool) bool {
	for end := w.now.Add(limit); !done() && w.now.Before(end) && w.violated == nil; {
		w.tick()
	}
	return done()
}

// converge is settle, after the waits of which nothing shows.
func (w *World) converge() {
	w.wait(time.Second)
	w.await(3*time.Minute, func() bool { return w.is(v1alpha1.ConditionReady) || w.is(v1alpha1.ConditionStalled) && !w.canHeal() })
	w.settle()
}

// arbitrate has members replaced for as long as the status asks which is wrong. It names the flawed first.
// A flaw that is left shows to nobody, and is taken away.
func (w *World) arbitrate() {
	const mostTurns = 9
	for turn := 0; strings.Contains(w.Status(), "Stalled (Diverged)") && w.violated == nil; turn++ {
		parties := slices.DeleteFunc(sorted(w.agents), func(a *agent) bool { return a.running == nil || a.report.Dispute == "" })
		if turn == mostTurns || len(parties) == 0 {
			w.violate(6, "the wrong members were named %d times, but the cluster is %s", turn, w.Status())
			return
		}
		if !slices.ContainsFunc(sorted(w.agents), func(a *agent) bool { return a.running != nil && !a.known.Copy && a.running.flaw == 0 }) {
			w.noRightWitness = true
		}
		wrong := slices.MaxFunc(parties, func(a, b *agent) int { return cmp.Compare(a.running.flaw, b.running.flaw) })
		_ = w.Run("request wrong-data=" + wrong.config.Seat + "\nwait 5s")
		w.converge()
	}
	w.noRightWitness = false
	w.mendFlaws()
	w.converge()
}

// rescue takes several turns, since operations that were waiting may change the facts, and a damaged archive may be the source.
func (w *World) rescue() {
	for _, remedy := range []string{"", "", "apply backup= fromBackup=\nsettle", ""} {
		if w.is(v1alpha1.ConditionReady) || w.canHeal() {
			return
		}
		if !w.await(patience, func() bool { return w.is(v1alpha1.ConditionStalled) || w.is(v1alpha1.ConditionReady) }) {
			w.violate(8, "the cluster cannot heal, but is %s", w.Status())
		}
		_ = w.Run(remedy)
		if w.plan().ID != "" {
			_ = w.Run("recover")
		} else {
			_ = w.Run("restore empty")
		}
		w.wait(5 * time.Second)
		w.converge()
	}
}

// revert takes back the last edit of the spec.
func (w *World) revert(string) error {
	if w.former == nil {
		return errNoTarget
	}
	// A deletion has its own policy, and that is no edit.
	w.former.DeletionPolicy = w.applied.Spec.DeletionPolicy
	w.applied.Spec, w.former = *w.former, nil
	return w.apply(nil)
}

// goBack puts a copy back, but only while those who know better are up. No more is promised.
func (w *World) goBack(seat string) error {
	if _, copied := w.copies[seat]; !copied || w.workingQuorum() < 3 || w.steadyVoters() < w.workingQuorum() {
		return errNoTarget
	}
	v, ok := w.volumeOf(seat)
	if !ok {
		return errNoTarget
	}
	volumeFaults["put-back"](w, seat, v)
	w.wait(5 * time.Second)
	return nil
}

// calm puts right the faults that pass, and data that has diverged.
func (w *World) calm() {
	w.passFaults()
	w.mendFlaws()
}

func (w *World) mendFlaws() {
	for _, v := range w.volumes {
		if v.data != nil {
			v.data.flaw = 0
		}
	}
}

func (w *World) passFaults() {
	for _, n := range sorted(w.nodes) {
		n.offSince = time.Time{}
		w.cordon(n, false)
	}
	clear(w.held)
	for _, v := range w.volumes {
		v.unreadable, v.full, v.cutOff, v.hidden, v.cramped, v.detached, v.brittle = false, false, false, false, false, false, false
	}
	for _, a := range w.agents {
		a.slow, a.lockedOut, a.defragmented = false, false, time.Time{}
	}
	w.api.refused, w.operator.stopped, w.operator.rival, w.bucket.down = "", false, nil, false
	_ = w.setLive("0")
	for _, claim := range all[*corev1.PersistentVolumeClaim](w.api) {
		if claim.Annotations[crowding] != "" {
			w.api.drop(claim)
		}
	}
	for _, seat := range slices.Sorted(maps.Keys(w.unclaimed)) {
		_ = w.reclaim(seat) // it is there to be struck
	}
}
