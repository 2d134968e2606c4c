package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

// archiveFaults strike what backups and recoveries depend on.
var archiveFaults = map[string]func(w *World, target string) error{
	"bucket-down":   func(w *World, _ string) error { w.bucket.down = true; return nil },
	"bucket-up":     func(w *World, _ string) error { w.bucket.down = false; return nil },
	"kill-archiver": func(w *World, _ string) error { w.archiver = nil; return nil },
	"damage-archive": func(w *World, _ string) error { // from its last revision on
		p := w.archive()
		if len(p.histories) == 0 {
			return errNoTarget
		}
		p.history(p.end().Incarnation).damaged = p.end().Revision
		return nil
	},
	"occupy": func(w *World, prefix string) error {
		w.bucket.at(urlOf(prefix)).owner = "theirs"
		return nil
	},
	"unclaim": (*World).unclaim,
	"reclaim": (*World).reclaim,
}

func urlOf(prefix string) string { return "s3://bucket/" + prefix }

// archive is the one of the spec, or an empty one.
func (w *World) archive() *prefix {
	if w.applied.Spec.Backup == nil {
		return &prefix{}
	}
	return w.bucket.at(w.applied.Spec.Backup.URL)
}

// unclaim deletes a seat's claim and pod, but has its volume retained.
func (w *World) unclaim(seat string) error {
	claim, ok := find[*corev1.PersistentVolumeClaim](w.api, seat)
	if !ok || claim.Spec.VolumeName == "" || w.unclaimed[seat] != nil {
		return errNoTarget
	}
	w.unclaimed[seat] = claim
	_ = change(w, claim.Spec.VolumeName, func(v *corev1.PersistentVolume) {
		v.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
	})
	_ = remove[*corev1.Pod](w, seat+"-0") // it may have none
	return remove[*corev1.PersistentVolumeClaim](w, seat)
}

// reclaim puts that volume back under a new claim, or destroys it if the name is taken.
func (w *World) reclaim(seat string) error {
	old := w.unclaimed[seat]
	if old == nil {
		return errNoTarget
	}
	delete(w.unclaimed, seat)
	_ = change(w, old.Spec.VolumeName, func(v *corev1.PersistentVolume) {
		v.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimDelete
	})
	switch claim, taken := find[*corev1.PersistentVolumeClaim](w.api, seat); {
	case !taken:
		anew := old.DeepCopy()
		anew.DeletionTimestamp = nil
		if w.api.create(anew) == nil {
			break
		}
		fallthrough
	case claim == nil || claim.UID != old.UID:
		w.destroyVolume(old.Spec.VolumeName)
	}
	return nil
}

func setArchiveField(spec *v1alpha1.EtcdClusterSpec, key, value string) error {
	switch key {
	case "backup": // a prefix
		if spec.Backup = nil; value != "" {
			spec.Backup = &v1alpha1.Backup{Location: v1alpha1.Location{URL: urlOf(value)}}
		}
	case "fromBackup": // a prefix, and maybe @REVISION
		prefix, revision, _ := strings.Cut(value, "@")
		if spec.Bootstrap = nil; value != "" {
			spec.Bootstrap = &v1alpha1.Bootstrap{FromBackup: &v1alpha1.FromBackup{Location: v1alpha1.Location{URL: urlOf(prefix)}}}
			spec.Bootstrap.FromBackup.Revision, _ = strconv.ParseInt(revision, 10, 64)
		}
	case "quorumLoss":
		spec.Repair.QuorumLoss = v1alpha1.QuorumLoss(value)
	default:
		return fmt.Errorf("no field %q", key)
	}
	return nil
}

// restore asks for one, by default of the latest point and in place of the incarnation in the status.
func (w *World) restore(fields []string) (err error) {
	cluster, ok := w.cluster()
	if !ok {
		return errNoTarget
	}
	restore := &v1alpha1.Restore{Replaces: v1alpha1.IncarnationName(cluster.Status.Incarnation)}
	for _, field := range fields {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "replaces":
			restore.Replaces = v1alpha1.IncarnationName(value)
		case "from":
			restore.SourceIncarnation = v1alpha1.IncarnationName(value)
		case "revision":
			restore.Revision, err = strconv.ParseInt(value, 10, 64)
		case "time": // since the world began
			var since time.Duration
			since, err = time.ParseDuration(value)
			restore.Time = epoch.Add(since).Format(time.RFC3339)
		case "empty":
			restore.Empty = true
		default:
			err = fmt.Errorf("no field %q", key)
		}
		if err != nil {
			return err
		}
	}
	op := w.newOperation()
	op.Spec.Restore = restore
	if w.applied.Spec.Backup != nil {
		w.succession.archived[op.Name] = w.archive().end()
	}
	return w.api.create(op)
}

// approve approves the plan that the status shows, or with "shown" the one that it showed at the last `show plan`.
func (w *World) approve(which string) error {
	id := w.shownPlan
	if which != "shown" {
		id = w.plan().ID
	}
	if id == "" {
		return errNoTarget
	}
	op := w.newOperation()
	op.Spec.Recover = &v1alpha1.Recover{Plan: id}
	return w.api.create(op)
}

func (w *World) newOperation() *v1alpha1.ClusterOperation {
	w.requests++
	op := &v1alpha1.ClusterOperation{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("op-", w.requests)}}
	op.Spec.Cluster = v1alpha1.ClusterReference{Kind: "EtcdCluster", Name: name}
	return op
}

// plan is zero if the status has none.
func (w *World) plan() v1alpha1.RecoveryStatus {
	if cluster, ok := w.cluster(); ok && cluster.Status.Recovery != nil {
		return *cluster.Status.Recovery
	}
	return v1alpha1.RecoveryStatus{}
}

// clusterTopics are what a script may ask to be shown of the whole cluster.
var clusterTopics = map[string]func(*World) string{
	"workloads":    (*World).countWorkloads,
	"visitor-keys": (*World).visitorKeys,
	"old":          (*World).describeOld,
	"space":        (*World).spaceLow,
	"plan": func(w *World) string {
		plan := w.plan()
		if w.shownPlan = plan.ID; plan.MayLose == "" {
			return "none"
		}
		var sources []string
		for _, s := range plan.Survivors {
			sources = append(sources, fmt.Sprintf("%s at %d", s.Name, s.Revision))
			if s.Learner {
				sources[len(sources)-1] += " as a learner"
			}
		}
		if plan.Archive != nil {
			sources = append(sources, fmt.Sprint("the archive at ", plan.Archive.Revision))
		}
		return fmt.Sprintf("%q of [%s]; %s", plan.Source, strings.Join(sources, ", "), plan.MayLose)
	},
	"backup": func(w *World) string {
		cluster, _ := w.cluster()
		healthy := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionBackupHealthy)
		if healthy == nil || cluster.Status.Backup == nil {
			return "none"
		}
		text := fmt.Sprintf("%s, %d snapshots", healthy.Reason, len(cluster.Status.Backup.Snapshots))
		if drill := cluster.Status.Backup.LastDrill; drill != nil {
			text += fmt.Sprint(", drill passed: ", drill.Passed)
		}
		return text
	},
	"archive": func(w *World) string {
		var spans []string
		for _, h := range w.archive().histories {
			spans = append(spans, fmt.Sprintf("%s from %d to %d", h.incarnation, h.window().From.Revision, h.window().To.Revision))
		}
		return strings.Join(spans, ", ")
	},
	"staged": func(w *World) string {
		staged := 0
		for _, v := range w.volumes {
			if v.staged != nil {
				staged++
			}
		}
		return fmt.Sprint("on ", staged, " volumes")
	},
}
