package sim

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/operator/agents"
	"github.com/quorate-dev/quorate/internal/pki"
	"github.com/quorate-dev/quorate/test/contract"
)

var (
	errDied      = errors.New("the operator died")
	errReplyLost = errors.New("the reply was lost")
	errSilent    = errors.New("connection refused")
)

// seams are the operator's hands.
type seams struct{ *World }

// change makes one of the operator's changes, under the eye of promise 2.
func (s seams) change(what string, do func() error) error {
	s.mayDie()
	if s.operator.rival != nil && s.sometimes(2) {
		s.runRival()
	}
	before := s.workingQuorum()
	if err := do(); err != nil {
		return err
	}
	s.log("  %s", what)
	s.operator.lastChange, s.operator.lastWrite = s.now, s.now
	s.checkQuorumKept(what, before)
	if s.operator.onChange != nil {
		s.operator.onChange(what)
	}
	return s.reply()
}

// reply is what the operator hears of a write that has been made, if it lives to.
func (s seams) reply() error {
	s.mayDie()
	if s.sometimes(25) {
		return errReplyLost
	}
	return nil
}

func (s seams) mayDie() {
	s.operator.dieIn--
	if s.operator.dieIn == 0 || s.sometimes(40) {
		panic(errDied)
	}
}

func describe(verb string, object client.Object) string {
	return verb + " " + kindOf(object) + " " + object.GetName()
}

func (s seams) Create(_ context.Context, object client.Object) error {
	s.countIncarnations(object)
	return s.change(describe("create", object), func() error { return s.put(object, s.api.create) })
}

// put writes an object, under the eye of the checks on the record.
func (s seams) put(object client.Object, write func(client.Object) error) error {
	err := write(object)
	if err == nil {
		s.watchRecord(object)
	}
	return err
}

func (s seams) Try(_ context.Context, object client.Object) error { return s.api.admit(object) }

func (s seams) Update(_ context.Context, object client.Object) error {
	s.countIncarnations(object)
	return s.change(describe("update", object), func() error { return s.put(object, s.api.update) })
}

func (s seams) UpdateFinalizers(ctx context.Context, cluster v1alpha1.Cluster) error {
	return s.Update(ctx, cluster)
}

func (s seams) RemoveAnnotation(ctx context.Context, cluster v1alpha1.Cluster, key string) error {
	delete(cluster.GetAnnotations(), key)
	return s.Update(ctx, cluster)
}

func (s seams) UpdateStatus(_ context.Context, object client.Object) error {
	if cluster, ok := object.(v1alpha1.Cluster); ok {
		if err := contract.Check(*cluster.ClusterStatus()); err != nil {
			s.violate(6, "the status breaks its contract: %v", err)
		}
		s.reached.see(cluster.ClusterStatus().Conditions)
		if plan := cluster.ClusterStatus().Recovery; plan != nil {
			s.succession.plans[plan.ID] = *plan.DeepCopy()
		}
	}
	s.operator.lastWrite = s.now
	s.mayDie()
	if err := s.api.update(object); err != nil {
		return err
	}
	return s.reply()
}

func (s seams) Delete(_ context.Context, object client.Object, dependents metav1.DeletionPropagation) error {
	return s.change(describe("delete", object), func() error {
		if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
			s.checkGivingUp(s.volumes[claim.Spec.VolumeName], claim.Name)
		}
		return s.api.delete(object, dependents)
	})
}

func (s seams) Kill(ctx context.Context, pod *corev1.Pod) error {
	return s.Delete(ctx, pod, metav1.DeletePropagationBackground)
}

func (s seams) Evict(_ context.Context, pod *corev1.Pod) error {
	return s.change(describe("evict", pod), func() error { return s.evict(pod) })
}

func (s seams) Ask(_ context.Context, _ types.NamespacedName, cas *pki.Keyring, pods []agents.Pod, fresh bool) []agents.Answer {
	s.trust.operator = cas
	answers := make([]agents.Answer, len(pods))
	for i, pod := range pods {
		if pod.Seat == archiverName {
			answers[i] = s.askArchiver(pod, fresh)
			continue
		}
		a, ok := s.agentAt(pod)
		report, heard := s.operator.heard[pod.Seat+"-0"]
		switch {
		case !ok || !fresh && !heard:
			answers[i].Err = errSilent
			continue
		case fresh:
			a.poll()
			report = a.report
			a.volume.seenForeign = a.volume.seenForeign || report.Disk.State == member.Foreign
		}
		answers[i].Report = &report
	}
	return answers
}

func (s seams) askArchiver(pod agents.Pod, fresh bool) agents.Answer {
	report, heard := s.operator.heard[archiverName]
	switch {
	case s.archiver == nil || s.archiver.pod.UID != pod.UID || !fresh && !heard:
		return agents.Answer{Err: errSilent}
	case fresh:
		report = s.archiver.report()
	}
	return agents.Answer{Report: &report}
}

func (s seams) Tell(_ context.Context, _ types.NamespacedName, pod agents.Pod, command member.Command) error {
	if command.Verb == member.Assign && s.askArchiver(pod, true).Err == nil {
		return s.change("assign "+command.Assignment.Job.ID, func() error { s.archiver.assign(*command.Assignment); return nil })
	}
	a, ok := s.agentAt(pod)
	if !ok {
		return errSilent
	}
	return s.change(fmt.Sprintf("tell %s to %s %s", pod.Seat, command.Verb, command.Member.Host), func() error {
		s.checkPromotion(command)
		s.checkVerdict(command)
		return a.obey(command)
	})
}

func (s seams) agentAt(pod agents.Pod) (*agent, bool) {
	a, ok := s.agents[pod.Seat+"-0"]
	return a, ok && a.pod.UID == pod.UID && s.answers(a) && !a.volume.hidden
}

func (seams) Forget(types.NamespacedName) {}

func (s seams) Eventf(_, _ runtime.Object, _, reason, action, note string, args ...any) {
	s.log("  event %s (%s): %s", action, reason, fmt.Sprintf(note, args...))
	if strings.HasPrefix(action, s.operator.haltAt) {
		s.operator.haltAt = ""
	}
	// Steps are named in lower case, and the turns of conditions are not.
	if action[0] >= 'a' {
		s.steps = append(s.steps, fmt.Sprintf("%s (%s)", action, reason))
	}
}

// countIncarnations uses up a name once it is written down, so that the names
// in a scenario do not depend on how many passes there were.
func (s seams) countIncarnations(object client.Object) {
	record, ok := object.(*corev1.ConfigMap)
	if ok && strings.Contains(record.Data["record.json"], fmt.Sprintf(`"life%d"`, s.operator.incarnations+1)) {
		s.operator.incarnations++
	}
}
