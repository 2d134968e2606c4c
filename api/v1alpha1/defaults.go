package v1alpha1

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// These repeat the CRD's defaults, for objects that no API server has seen.
const (
	defaultReplicas     = 3
	defaultVolumeSize   = 8 << 30
	defaultReplaceAfter = 30 * time.Minute
	defaultDeadline     = 10 * time.Minute
	defaultLifetime     = 2160 * time.Hour
	defaultQuota        = 2 << 30
	defaultRetention    = "30m"

	defaultSchedule      = "0 * * * *"
	defaultDrillSchedule = "0 3 * * *"
	defaultFlushPeriod   = 5 * time.Second
	defaultFlushSize     = 100 << 20
	defaultPointInTime   = 24 * time.Hour
	defaultLast          = 7
	defaultDaily         = 7
	defaultWeekly        = 4
)

// Size is the number of members asked for.
func (s *ClusterSpec) Size() int { return count(s.Replicas, defaultReplicas) }

func count(set *int32, fallback int) int {
	if set == nil {
		return fallback
	}
	return int(*set)
}

// VolumeSize is the size of a new volume.
func (s *ClusterSpec) VolumeSize() resource.Quantity {
	if s.Storage.Size == nil {
		return *resource.NewQuantity(defaultVolumeSize, resource.BinarySI)
	}
	return s.Storage.Size.DeepCopy()
}

// ClientTLS is how the client port is secured.
func (s *ClusterSpec) ClientTLS() ClientTLS { return cmp.Or(s.TLS.Client, TLSMutual) }

// CertificateLifetime is how long a certificate that Quorate issues is valid.
func (s *ClusterSpec) CertificateLifetime() time.Duration {
	if d, err := time.ParseDuration(s.TLS.CertificateLifetime); err == nil && d > 0 {
		return d
	}
	return defaultLifetime
}

// ReplaceAfter is how long a member may be stranded. A value that validation
// would have refused counts as never, which gives up no data.
func (s *ClusterSpec) ReplaceAfter() (d time.Duration, never bool) {
	if s.Repair.ReplaceAfter == "" {
		return defaultReplaceAfter, false
	}
	d, err := time.ParseDuration(s.Repair.ReplaceAfter)
	if err != nil || d <= 0 {
		return 0, true
	}
	return d, false
}

// ProgressDeadline is how long one stage of a rollout may take.
func (s *ClusterSpec) ProgressDeadline() time.Duration {
	if d, err := time.ParseDuration(s.Rollout.ProgressDeadline); err == nil && d > 0 {
		return d
	}
	return defaultDeadline
}

// Rehearses reports whether a change is tried in a throwaway pod first.
func (s *ClusterSpec) Rehearses() bool { return s.Rollout.Rehearse == nil || *s.Rollout.Rehearse }

// ProtectsSecrets reports whether the Secrets that the spec names get a finalizer.
func (s *ClusterSpec) ProtectsSecrets() bool { return s.ProtectSecrets == nil || *s.ProtectSecrets }

// QuotaBytes is the limit on the database's size.
func (e *Etcd) QuotaBytes() int64 {
	if e.Quota == nil {
		return defaultQuota
	}
	return e.Quota.Value()
}

// Policy is the mode of compaction and, unless that is Disabled, its retention.
func (c *Compaction) Policy() (mode CompactionMode, retention string) {
	mode = cmp.Or(c.Mode, CompactionPeriodic)
	switch {
	case mode != CompactionDisabled && c.Retention != nil:
		return mode, c.Retention.String()
	case mode == CompactionPeriodic:
		return mode, defaultRetention
	}
	return mode, ""
}

// Origin is the archive from which the cluster is to be founded, or nil.
func (s *ClusterSpec) Origin() *FromBackup {
	if s.Bootstrap == nil {
		return nil
	}
	return s.Bootstrap.FromBackup
}

// Predecessor is the cluster to take over, or nil.
func (s *ClusterSpec) Predecessor() *FromCluster {
	if s.Bootstrap == nil {
		return nil
	}
	return s.Bootstrap.FromCluster
}

// Schedules are those of snapshots and of drills. The latter may be empty.
func (b *Backup) Schedules() (snapshots, drills Schedule) {
	drills = defaultDrillSchedule
	if b.DrillSchedule != nil {
		drills = *b.DrillSchedule
	}
	return cmp.Or(b.Schedule, defaultSchedule), drills
}

// Flush is how long changes may wait to be uploaded, and how many bytes of them.
func (b *Backup) Flush() (period time.Duration, size int64) {
	period, size = defaultFlushPeriod, defaultFlushSize
	if d, err := time.ParseDuration(b.FlushPeriod); err == nil && d > 0 {
		period = d
	}
	if b.FlushSize != nil {
		size = b.FlushSize.Value()
	}
	return period, size
}

// Codec is how new objects are compressed.
func (b *Backup) Codec() Compression { return cmp.Or(b.Compression, CompressionZstd) }

// Window is how far back any point can be restored.
func (r *Retention) Window() time.Duration {
	if d, err := time.ParseDuration(r.PointInTime); err == nil && d >= 0 {
		return d
	}
	return defaultPointInTime
}

// Counts are how many snapshots to keep, by each rule.
func (r *Retention) Counts() (last, daily, weekly int) {
	return count(r.Last, defaultLast), count(r.Daily, defaultDaily), count(r.Weekly, defaultWeekly)
}

// Moment is the target's time, or zero if it has none. A value that validation
// would have refused counts as a time that no archive holds, so nothing is restored.
func (t *Target) Moment() time.Time {
	if t.Time == "" {
		return time.Time{}
	}
	at, err := time.Parse(time.RFC3339, t.Time)
	if err != nil || at.IsZero() {
		at = time.Unix(0, 0)
	}
	return at.UTC()
}
