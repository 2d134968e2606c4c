package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/pki"
)

func rehearses(pod *corev1.Pod) bool { return pod.Spec.RestartPolicy == corev1.RestartPolicyNever }

// runRehearsal is the kubelet and the agent of a throwaway pod.
func (w *World) runRehearsal(pod *corev1.Pod) {
	container := pod.Spec.Containers[0]
	var config member.Config
	_ = json.Unmarshal([]byte(container.Env[0].Value), &config) // a member's pod shows that it can be read
	verdict := member.Verdict{Version: config.Version}
	if other, ok := strings.CutPrefix(container.Image, "holds:"); ok {
		verdict.Version = other
	}
	if strings.Contains(string(config.Settings), badFlag) {
		verdict.Problem = &member.Problem{Cause: member.BadSettings, Detail: "unknown flag " + badFlag}
	}
	text, _ := json.Marshal(verdict)
	state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: string(text)}}
	switch {
	case strings.Contains(container.Image, "missing"):
		state = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "no such image"}}
	case w.held["rehearsal"]:
		state = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "PodInitializing"}}
	}
	edit(w.api, pod, func(p *corev1.Pod) {
		p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: container.Name, State: state}}
	})
}

func (a *agent) series() member.Series { return member.SeriesOf(a.config.Version) }

// settleSeries moves the data on to the oldest series that runs, once every member
// does, or back to the one that a downgrade names. That ends when all have arrived.
func (w *World) settleSeries() {
	if !w.leads() || w.sometimes(2) {
		return
	}
	running := w.around(w.store.leader)
	everyone := len(running) == len(w.members())
	series := w.store.leader.running.series
	switch {
	case w.store.lowered != "":
		series = w.store.lowered
		if everyone && !slices.ContainsFunc(running, func(a *agent) bool { return a.series() != series }) {
			w.store.lowered = ""
		}
	case everyone:
		series = slices.MinFunc(running, func(a, b *agent) int { return strings.Compare(string(a.series()), string(b.series())) }).series()
	}
	for _, a := range running {
		a.running.series = series
	}
}

// request creates an operation from ACTION or ACTION=SEAT.
func (w *World) request(text string) error {
	op := w.newOperation()
	switch action, seat, _ := strings.Cut(text, "="); action {
	case "restart":
		op.Spec.Restart = &v1alpha1.Restart{Member: seat}
	case "replace", "wrong-data":
		op.Spec.Replace = &v1alpha1.Replace{Member: seat, WrongData: action == "wrong-data"}
	case "move-leader":
		op.Spec.MoveLeader = &v1alpha1.MoveLeader{To: seat}
	case "defragment":
		op.Spec.Defragment = &v1alpha1.Defragment{}
	case "rotate-ca":
		op.Spec.RotateCA = &v1alpha1.RotateCA{Finish: seat == "finish"}
	case "backup":
		op.Spec.Backup = &v1alpha1.TakeBackup{}
	case "drill":
		op.Spec.Drill = &v1alpha1.Drill{}
	default:
		return fmt.Errorf("no action %q", action)
	}
	return w.api.create(op)
}

// autoscale gives a pod, or else the StatefulSet of that name, more memory.
func (w *World) autoscale(target string) error {
	raise := func(spec *corev1.PodSpec) {
		spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("999Mi")
	}
	if change(w, target, func(p *corev1.Pod) { raise(&p.Spec) }) == nil {
		return nil
	}
	return change(w, target, func(s *appsv1.StatefulSet) { raise(&s.Spec.Template.Spec) })
}

// topics are what a script may ask to be shown of each member's pod.
var topics = map[string]func(*World, *agent) string{
	"version": func(_ *World, a *agent) string { return a.config.Version },
	"memory": func(w *World, a *agent) string {
		pod, _ := w.pod(a.config.Seat)
		return pod.Spec.Containers[0].Resources.Requests.Memory().String()
	},
	"size": func(w *World, a *agent) string {
		claim, _ := find[*corev1.PersistentVolumeClaim](w.api, a.config.Seat)
		return claim.Status.Capacity.Storage().String()
	},
	"first-client": func(w *World, a *agent) string { return fmt.Sprint(w.trust.letsIn(a, w.trust.firstClient)) },
	"certified": func(_ *World, a *agent) string {
		chain, _ := pki.ParseChain(a.mount.files[member.ServerCertFile])
		return fmt.Sprintf("[by %s for %s more]", chain[0].Issuer.CommonName, chain[0].NotAfter.Sub(a.w.now).Round(time.Minute))
	},
	"password": func(_ *World, a *agent) string { return string(a.mount.files[member.RootPasswordFile]) },
	"client-key": func(w *World, _ *agent) string {
		secret, _ := find[*corev1.Secret](w.api, name+"-client")
		return fmt.Sprint(len(secret.Data[corev1.TLSPrivateKeyKey]) > 0)
	},
}

func (w *World) show(names []string) error {
	for _, topic := range names {
		if describe, ok := clusterTopics[topic]; ok {
			w.steps = append(w.steps, fmt.Sprintf("(%s: %s)", topic, describe(w)))
			continue
		}
		if topics[topic] == nil {
			return fmt.Errorf("no topic %q", topic)
		}
		var values []string
		for _, a := range sorted(w.agents) {
			values = append(values, topics[topic](w, a))
		}
		w.steps = append(w.steps, fmt.Sprintf("(%s: %s)", topic, strings.Join(values, " ")))
	}
	return nil
}

// ageRecord leaves the record as an operator that knew no rollouts wrote it.
func (w *World) ageRecord(string) error {
	return change(w, name+"-state", func(c *corev1.ConfigMap) {
		var record map[string]json.RawMessage
		var seats []map[string]json.RawMessage
		_ = json.Unmarshal([]byte(c.Data["record.json"]), &record)
		_ = json.Unmarshal(record["seats"], &seats)
		for _, seat := range seats {
			delete(seat, "worked")
			delete(seat, "version")
		}
		delete(record, "worked")
		delete(record, "permit")
		record["seats"], _ = json.Marshal(seats)
		text, _ := json.Marshal(record)
		c.Data["record.json"] = string(text)
	})
}
