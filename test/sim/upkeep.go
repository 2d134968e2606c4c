package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
)

const (
	defragmentTime  = 2 * time.Second
	defragmentAgain = 2 * time.Minute
	comparePeriod   = 10 * time.Second
)

// space is the size of the store's content, besides the first MiB. Each replica has its own waste.
type space struct {
	live  int64
	alarm member.Alarm
}

// upkeepFaults take a size, or a seat.
var upkeepFaults = map[string]func(*World, string) error{
	"set-live":    (*World).setLive,
	"add-waste":   func(w *World, size string) error { return w.addWaste(bytesIn(size)) },
	"flip-byte":   onAgent(func(a *agent) { a.running.flaw = a.w.next() }),
	"lock-out":    onAgent(func(a *agent) { a.lockedOut = true }),
	"let-in":      onAgent(func(a *agent) { a.lockedOut = false }),
	"watch-trust": (*World).watchTrust,
	"put-secret":  (*World).putSecret,
	"skip": func(w *World, period string) error {
		d, err := time.ParseDuration(period)
		w.now = w.now.Add(d)
		return err
	},
}

func bytesIn(size string) int64 { return new(resource.MustParse(size)).Value() }

func (w *World) setLive(size string) error {
	was := w.space.live
	w.space.live = bytesIn(size)
	return w.addWaste(max(0, was-w.space.live))
}

func (w *World) addWaste(bytes int64) error {
	for _, v := range w.volumes {
		if v.data != nil {
			v.data.waste += bytes
		}
	}
	return nil
}

func setUpkeepField(spec *v1alpha1.EtcdClusterSpec, key, value string) error {
	switch key {
	case "quota":
		spec.Etcd.Quota = new(resource.MustParse(value))
	case "defragmentEvery":
		if spec.Etcd.Defragmentation.Schedule = ""; value != "" {
			spec.Etcd.Defragmentation.Schedule = v1alpha1.Schedule("@every " + value)
		}
	case "lifetime":
		spec.TLS.CertificateLifetime = value
	case "caSecret":
		spec.TLS.CASecret = v1alpha1.ObjectName(value)
	case "serverSecret":
		spec.TLS.ServerSecret = v1alpha1.ObjectName(value)
	case "clientSecret":
		spec.TLS.ClientSecret = v1alpha1.ObjectName(value)
	case "clientCASecret":
		spec.TLS.ClientCASecret = v1alpha1.ObjectName(value)
	case "passwordSecret":
		spec.Etcd.RootPasswordSecret = v1alpha1.ObjectName(value)
	default:
		return setArchiveField(spec, key, value)
	}
	return nil
}

// addUpkeep completes a status. A member that is over its quota raises the alarm.
func (a *agent) addUpkeep(s *member.Status) {
	if a.quota == 0 {
		var chosen settings.Settings
		_ = json.Unmarshal(a.config.Settings, &chosen) // the operator has made it
		a.quota = chosen.QuotaBytes
	}
	s.Space = member.Space{Quota: a.quota, InUse: s.Size + a.w.space.live}
	if s.Size = s.Space.InUse + a.running.waste; a.quota > 0 && s.Size >= a.quota && s.InQuorum {
		a.w.space.alarm = member.NoSpace
	}
	if s.Alarm = a.w.space.alarm; s.Alarm != "" {
		s.ReadOnly = "the quota is reached"
	}
	if s.Leader == s.Member && a.mount.files[member.RootPasswordFile] != nil {
		s.Password.Edition = string(a.mount.files[member.EditionFile])
	}
	if a.report.Volume = (member.Volume{}); a.volume.cramped {
		a.report.Volume = member.Volume{Capacity: 1 << 30, Free: 1 << 20, Low: true}
	}
	if a.lockedOut {
		s.LockedOut = "the store refuses its agent"
	}
}

func (a *agent) beginDefragmenting(cmd member.Command) {
	if slices.ContainsFunc(sorted(a.w.agents), func(other *agent) bool { return other.report.Defragmentation.Running && a.w.answers(other) }) {
		a.w.violate(2, "%s is not the only member that is being defragmented", a.config.Seat)
	}
	a.report.Defragmentation = member.Defragmentation{Round: cmd.Round, Running: true}
	a.report.Resting, a.defragmented = len(cmd.Members.Voters()) > 1, a.w.now.Add(defragmentTime)
	a.handOver()
	if cmd.Offline {
		a.w.steps = append(a.w.steps, "("+a.config.Seat+" stops for it)")
		a.stopStore()
	}
}

// defragmenting reports whether that is all that the agent does for now.
func (a *agent) defragmenting() bool {
	if a.report.Defragmentation.Running && !a.w.now.Before(a.defragmented) {
		a.report.Defragmentation.Running, a.report.Resting = false, false
		if a.volume.brittle {
			a.report.Defragmentation.Error = "input/output error"
		} else if a.volume.data != nil {
			a.volume.data.waste = 0
		}
	}
	if a.report.Defragmentation.Error != "" && a.w.now.Sub(a.defragmented) >= defragmentAgain {
		a.report.Defragmentation = member.Defragmentation{}
	}
	return a.report.Defragmentation.Running
}

// compare hashes the voters' logs up to the end of this one's.
func (a *agent) compare() {
	if !a.report.Serving() || a.running == nil || a.slow || !a.inQuorum() || a.w.now.Sub(a.compared) < comparePeriod && !a.known.Copy {
		return
	}
	a.compared = a.w.now
	end := len(a.running.log)
	c := disk.Comparison{Revision: a.running.last().revision, Voters: len(a.w.members().Voters()), Sums: map[string]string{}}
	for _, voter := range a.w.votersAround(a.w.store.leader) {
		if log := voter.running.log; len(log) >= end && !voter.slow && !voter.old() && a.reaches(voter) {
			c.Sums[voter.config.Host] = fmt.Sprint(log[end-1].term, log[end-1].revision, voter.running.flaw)
			if voter.known.Copy {
				c.Copies = append(c.Copies, voter.config.Host)
			}
		}
	}
	finding, evidence := c.Judge(a.config.Host)
	if evidence != "" && !slices.ContainsFunc(sorted(a.w.agents), func(a *agent) bool { return a.running != nil && a.running.flaw != 0 }) {
		a.w.violate(4, "a false alarm: %s", evidence)
	}
	if finding.Upholds() && a.known.Copy {
		a.known = new(a.known.Upheld())
		a.volume.identity, a.report.Disk.Copy = a.known, false
	}
	switch finding {
	case disk.Inconclusive, disk.Uncontested:
	case disk.Outvoted:
		if a.running.flaw == 0 && (!a.known.Copy || !a.w.noRightWitness) {
			a.w.violate(4, "%s has the right data, and is outvoted: %s", a.config.Seat, evidence)
		}
		a.handOver()
		a.known = new(*a.known)
		a.known.Diverged, _, _ = strings.Cut(evidence, " at revision")
		a.volume.identity = a.known
		a.stopStore()
	default:
		a.report.Dispute = evidence
	}
}

func (w *World) spaceLow() string {
	cluster, _ := w.cluster()
	c := meta.FindStatusCondition(cluster.Status.Conditions, v1alpha1.ConditionSpaceLow)
	return c.Reason + ", " + c.Message
}
