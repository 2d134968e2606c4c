package migrate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
)

// tuningFlags carry over, with or without "experimental-". It is a list of what is known, since etcd
// does not start with a flag that it lacks, and an image's own variables look like flags.
var tuningFlags = strings.Fields(`
	snapshot-count heartbeat-interval election-timeout initial-election-tick-advance max-snapshots max-wals
	backend-batch-interval backend-batch-limit backend-bbolt-freelist-type max-txn-ops max-request-bytes max-concurrent-streams
	grpc-keepalive-min-time grpc-keepalive-interval grpc-keepalive-timeout raft-read-timeout raft-write-timeout
	enable-grpc-gateway enable-pprof log-level cipher-suites tls-min-version tls-max-version cors host-whitelist
	bcrypt-cost auth-token-ttl feature-gates bootstrap-defrag-threshold-megabytes compact-hash-check-enabled compact-hash-check-time
	compaction-batch-limit compaction-sleep-interval corrupt-check-time initial-corrupt-check downgrade-check-time
	enable-lease-checkpoint enable-lease-checkpoint-persist memory-mlock snapshot-catchup-entries stop-grpc-service-on-defrag
	txn-mode-write-with-shared-buffer warning-apply-duration warning-unary-request-duration watch-progress-notify-interval`)

var (
	flagValue = regexp.MustCompile(`^[-\w.,:=*/]{1,1000}$`)
	// The kinds of flag that Quorate owns, by what they are for.
	identityFlag = regexp.MustCompile(`^(name|(data|wal)-dir|.*-urls|initial-cluster.*|discovery.*|force-new-cluster|config-file|max-learners)$`)
	tlsFlag      = regexp.MustCompile(`cert|key-file|ca-file|crl-file|auto-tls|san-verification`)
	safetyFlag   = regexp.MustCompile(`^(strict-reconfig-check|unsafe-no-fsync|pre-vote|logger|log-.*|enable-log-rotation)$`)
)

func (d *draft) etcd() *v1alpha1.Etcd { return &d.cluster.(*v1alpha1.EtcdCluster).Spec.Etcd }

// joinable takes a series that is not known for one that is.
func joinable(runs member.Series) bool { return runs == "" || !runs.Before("3.5") }

func (d *draft) etcdFlag(name string, s setting) {
	const mostFlags = 64
	plain := strings.TrimPrefix(name, "experimental-")
	switch tunes := slices.Contains(tuningFlags, plain); {
	case tunes && s.opaque:
		s.from.Omit(unresolved)
		d.warn("The value of etcd's %s is known only inside the pod. Add it to spec.etcd.flags by hand.", name)
	case tunes && (!flagValue.MatchString(s.value) || len(d.etcd().Flags) == mostFlags):
		s.from.Omit("it has no value that spec.etcd.flags can take")
	case tunes:
		put(&d.etcd().Flags, name, v1alpha1.FlagValue(s.value))
		s.from.Map("spec.etcd.flags")
	case identityFlag.MatchString(plain):
		s.from.Omit("Quorate decides who a member is and where it listens")
	case tlsFlag.MatchString(plain):
		s.from.Omit("Quorate sets up TLS from spec.tls, and gives peers certificates of their own")
		switch {
		case !s.given():
		case hasPrefix(plain, "client-crl-file", "client-cert-allowed-"):
			d.warn("It turns some clients away by %s, and the new members take every certificate from the clients' CA.", name)
		case strings.HasPrefix(plain, "peer-cert-allowed-"):
			d.before(fmt.Sprintf("Take %s off the old members, which restarts them. It would turn the new members away.", name))
		}
	case safetyFlag.MatchString(plain):
		s.from.Omit(ownsIt)
	case name == "auth-token":
		s.from.Omit("Quorate's agents log in by tokens of its own choosing, and clients get new ones")
	case name == "enable-v2":
		if s.from.Omit("the v2 API is not carried over"); s.on() {
			d.warn("It serves etcd's v2 API, which the new members do not. Move such clients and their data to v3 first.")
		}
	default:
		s.from.Omit("it is no flag that is known to carry over; if etcd has it, add it to spec.etcd.flags")
	}
}

func (d *draft) metrics(s setting) {
	switch s.from.Map("spec.etcd.metrics"); s.value {
	case "basic":
		d.etcd().Metrics = v1alpha1.MetricsBasic
	case "extensive":
		d.etcd().Metrics = v1alpha1.MetricsExtensive
	default:
		s.from.Omit("it is neither basic nor extensive")
	}
}

// compaction reads the two as etcd does: no retention means none, and a bare number of a period is hours.
func (d *draft) compaction(mode, retention setting) {
	const to, mostRevisions = "spec.etcd.compaction", 999999999
	d.settle(retention.from, to)
	mode.from.Map(to)
	count, err := strconv.ParseUint(retention.value, 10, 32)
	period, _ := time.ParseDuration(retention.value)
	if err == nil {
		period = time.Duration(min(count, uint64(longest.Hours()))) * time.Hour
	}
	switch c := &d.etcd().Compaction; {
	case !retention.given(), retention.value == "0", retention.value == "0s":
		c.Mode = v1alpha1.CompactionDisabled
	case mode.value == "revision" && err == nil && count > 0:
		c.Mode, c.Retention = v1alpha1.CompactionRevision, new(intstr.FromInt32(int32(min(count, mostRevisions))))
	case (mode.value == "periodic" || !mode.given()) && period > 0:
		c.Mode, c.Retention = v1alpha1.CompactionPeriodic, new(intstr.FromString(spell(period)))
	default:
		// Quorate's default could drop history that clients count on.
		c.Mode = v1alpha1.CompactionDisabled
		mode.from.Omit("mode and retention could not be read together")
		retention.from.Omit("mode and retention could not be read together")
		d.warn("How it compacts could not be read, so %s is Disabled. Set it by hand, or the database grows to its quota.", to)
	}
}
