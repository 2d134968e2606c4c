package sim

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

// The model's store refuses badFlag, and fickleFlag anywhere but in a rehearsal.
const (
	badFlag    = "no-such-flag"
	fickleFlag = "fickle-flag"
)

// Run carries out a script, one command a line, and returns the first broken promise.
//
//	apply KEY=VALUE...    create or edit the cluster; see setField
//	cluster KEY=VALUE...  the same, then settle and forget the steps
//	wait DURATION         let time pass
//	settle                let time pass until the operator changes nothing
//	until STEP...         let time pass until a step that begins so is taken
//	maybe STEP...         the same, but for at most ten seconds
//	until-gone SEAT       let time pass until its agent has ended
//	calm                  put right the faults that pass
//	dice SEED             make caches lag, replies get lost and the operator die; 0 ends that
//	heal KEY=VALUE...     end a storm; see World.heal
//	show TOPIC...         note facts among the steps; see topics
//	restore KEY=VALUE...  ask for one; see World.restore
//	old SIZE TRAIT...     start a cluster to take over; see runOld
//	traits TRAIT...       make the store differ from etcd; see setTraits
//
// The other commands are the faults, each with the seats or nodes that it strikes.
func (w *World) Run(script string) error {
	for line := range strings.Lines(script) {
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		w.log("%s", strings.TrimSpace(line))
		if err := w.command(words[0], words[1:]); err != nil {
			return fmt.Errorf("%s: %w", strings.TrimSpace(line), err)
		}
		if w.violated != nil {
			return w.violated
		}
	}
	return nil
}

func (w *World) command(verb string, args []string) error {
	switch verb {
	case "apply":
		return w.apply(args)
	case "cluster":
		err := w.apply(args)
		w.settle()
		w.Steps()
		return err
	case "wait":
		d, err := time.ParseDuration(strings.Join(args, ""))
		w.wait(d)
		return err
	case "settle":
		w.settle()
		return nil
	case "until-gone":
		for w.agents[strings.Join(args, "")+"-0"] != nil && w.violated == nil {
			w.tick()
		}
		return nil
	case "show":
		return w.show(args)
	case "calm":
		w.calm()
		return nil
	case "dice":
		seed, err := strconv.ParseUint(strings.Join(args, ""), 10, 64)
		w.random, w.unruly = rand.New(rand.NewPCG(seed, 0)), seed != 0
		return err
	case "heal":
		return w.heal(args)
	case "heal-takeover":
		return w.healTakeover()
	case "restore":
		return w.restore(args)
	case "old":
		return w.runOld(args)
	case "traits":
		return w.setTraits(args)
	case "maybe":
		w.operator.haltAt = strings.Join(args, " ")
		w.await(10*time.Second, func() bool { return w.operator.haltAt == "" })
		w.operator.haltAt = ""
		return nil
	case "until":
		return w.until(strings.Join(args, " "))
	}
	return w.strike(verb, args)
}

// until leaves the operator no time for another step.
func (w *World) until(step string) error {
	w.operator.haltAt = step
	for began := w.now; w.operator.haltAt != "" && w.violated == nil; w.tick() {
		if w.now.Sub(began) > settleLimit {
			return fmt.Errorf("it did not happen; the cluster is %s", w.Status())
		}
	}
	return nil
}

func (w *World) cluster() (*v1alpha1.EtcdCluster, bool) {
	return find[*v1alpha1.EtcdCluster](w.api, name)
}

func (w *World) apply(fields []string) error {
	if w.applied == nil {
		w.applied = &v1alpha1.EtcdCluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
		w.applied.Spec.Version = "3.6.17"
	}
	if _, exists := w.cluster(); exists && len(fields) > 0 {
		w.former = w.applied.Spec.DeepCopy()
	}
	for _, field := range fields {
		key, value, _ := strings.Cut(field, "=")
		if err := setField(&w.applied.Spec, key, value); err != nil {
			return err
		}
	}
	if cluster, ok := w.cluster(); ok {
		edit(w.api, cluster, func(c *v1alpha1.EtcdCluster) { w.applied.Spec.DeepCopyInto(&c.Spec) })
		return nil
	}
	return w.api.create(w.applied.DeepCopy())
}

func setField(spec *v1alpha1.EtcdClusterSpec, key, value string) error {
	switch key {
	case "replicas":
		n, err := strconv.ParseInt(value, 10, 32)
		spec.Replicas = new(int32(n))
		return err
	case "version":
		spec.Version = value
	case "image": // by its name it is "missing", "refused" or "unplaceable", or "holds:VERSION"
		spec.Image = value
	case "flag":
		spec.Etcd.Flags = map[string]v1alpha1.FlagValue{value: "true"}
	case "secret":
		spec.PodTemplate = nil
		if value != "" {
			spec.PodTemplate = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"spec":{"imagePullSecrets":[{"name":%q}]}}`, value)}
		}
	case "replaceAfter":
		spec.Repair.ReplaceAfter = value
	case "mode":
		spec.Rollout.Mode = v1alpha1.RolloutMode(value)
	case "deadline":
		spec.Rollout.ProgressDeadline = value
	case "rehearse":
		spec.Rollout.Rehearse = new(value == "true")
	case "note":
		spec.PodTemplate = &runtime.RawExtension{Raw: fmt.Appendf(nil, `{"metadata":{"annotations":{"note":%q}}}`, value)}
	case "size":
		spec.Storage.Size = new(resource.MustParse(value))
	case "class":
		if spec.Storage.StorageClassName = nil; value != "" {
			spec.Storage.StorageClassName = &value
		}
	case "memory":
		spec.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(value)}
	case "tls":
		spec.TLS.Client = v1alpha1.ClientTLS(value)
	case "fromCluster": // NAME, and any of ",allowDowntime" and ",peerCA"
		if spec.Bootstrap = nil; value != "" {
			set, options, _ := strings.Cut(value, ",")
			from := &v1alpha1.FromCluster{StatefulSet: v1alpha1.ObjectName(set), AllowDowntime: strings.Contains(options, "allowDowntime")}
			if spec.Bootstrap = (&v1alpha1.Bootstrap{FromCluster: from}); strings.Contains(options, "peerCA") {
				from.PeerCASecret = "company"
			}
		}
	case "paused":
		spec.Paused = value == "true"
	case "deletionPolicy":
		spec.DeletionPolicy = v1alpha1.DeletionPolicy(value)
	default:
		return setUpkeepField(spec, key, value)
	}
	return nil
}

// Status sums up the cluster's conditions, with a line for each member that is not ready.
func (w *World) Status() string {
	cluster, ok := w.cluster()
	if !ok {
		return "Gone"
	}
	status := cluster.Status
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if ready == nil {
		return "Unobserved"
	}
	var words []string
	for _, c := range status.Conditions {
		switch {
		case c.Type == v1alpha1.ConditionBackupHealthy: // see the topic "backup"
		case c.Type == v1alpha1.ConditionAvailable && c.Status == metav1.ConditionFalse:
			words = append(words, "Unavailable")
		case c.Type != v1alpha1.ConditionAvailable && c.Status == metav1.ConditionTrue:
			words = append(words, c.Type)
		}
	}
	text := fmt.Sprintf("%s (%s): %s", strings.Join(words, ", "), ready.Reason, ready.Message)
	for _, m := range status.Members {
		if m.State != v1alpha1.MemberReady {
			text += fmt.Sprintf("\n  %s is %s", m.Name, m.State)
		}
	}
	for _, op := range all[*v1alpha1.ClusterOperation](w.api) {
		text += fmt.Sprintf("\n  %s is %s: %s", op.Name, op.Status.Phase, op.Status.Message)
	}
	return text
}
