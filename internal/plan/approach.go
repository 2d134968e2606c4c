package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
)

// followPredecessor keeps a cluster that has never been founded to spec.bootstrap.fromCluster.
func followPredecessor(v *View) Step {
	t, wanted := v.Record.Takeover, v.Spec.Predecessor
	switch {
	case wanted == "" || !v.Record.Fresh() || t != nil && (t.Phase != Withdrawn || len(filter(v.Seats, (*Place).Active)) > 0):
		return nil
	case v.Record.Restore != nil || len(v.Record.Founders) > 0:
		note := startOver(v, "spec.bootstrap has changed")
		note.Record.Restore = nil
		return note
	}
	return v.noteTakeover(Takeover{StatefulSet: wanted, Phase: Checking}, "begin-takeover", why(TakingOver, "checking StatefulSet %s", wanted))
}

// checkOld lets a takeover begin once nothing stands in its way.
func checkOld(v *View) Step {
	if !v.Record.Takeover.In(Checking) || v.Old.Name != v.Record.Takeover.StatefulSet {
		return nil
	}
	t := *v.Record.Takeover
	if !t.equal(v.Old.Layout) {
		t.Layout = v.Old.Layout
		return v.noteTakeover(t, "remember", why(Remembering, "recording where the old cluster is"))
	}
	findings, wait := v.findings()
	if wait != nil {
		return wait
	}
	seats, _ := v.spares()
	unready := filter(seats, func(p *Place) bool { return !p.blank() || v.outdated(p) })
	ready := len(seats) >= v.Spec.Replicas && len(unready) == 0
	if step := v.checkPrefix(ready); step != nil {
		return step
	}
	switch {
	case findings.Unjoinable != "" && !v.Spec.AllowDowntime:
		return Wait{Stalled: true, Why: why(DowntimeNeeded, "%s cannot be joined: %s; a move by copy would keep its clients out for about %s, "+
			"and goes ahead if you set spec.bootstrap.fromCluster.allowDowntime", t.StatefulSet, findings.Unjoinable, downtime(v.survey()))}
	case !ready:
		return v.waitFor(TakingOver, "not every seat is ready", v.seatAilments(unready))
	case findings.Unjoinable != "":
		t.Phase, t.ByCopy = Copying, true
		return v.noteTakeover(t, "begin-copy", why(TakingOver, "%s cannot be joined: %s; moving it by copy, which keeps its clients out for about %s",
			t.StatefulSet, findings.Unjoinable, downtime(v.survey())))
	}
	if t.Phase, t.Listed = Mingling, listedHosts(v.survey()); !t.PeerCA {
		t.Peers = PlainPeers
	}
	note := v.noteTakeover(t, "begin-joining", why(TakingOver, "%s has passed its checks; joining it", t.StatefulSet))
	note.Record.Founded, note.Record.Prefix = true, Prefix{}
	return note
}

// findings are those of every seat that has any. It returns a Wait unless they allow a takeover of some kind.
func (v *View) findings() (found member.Findings, wait Step) {
	t := v.Record.Takeover
	refuse := func(obstacle string) (member.Findings, Step) {
		return found, Wait{Stalled: true, Why: why(TakeoverRefused, "%s is not taken over yet: %s", t.StatefulSet, obstacle)}
	}
	if v.Old.Obstacle != "" {
		return refuse(v.Old.Obstacle)
	}
	seats := v.surveyors()
	heard := len(seats) > 0
	for _, p := range seats {
		s := p.Report.Survey
		if s.Findings != nil && s.Findings.Obstacle != "" {
			return refuse(s.Findings.Obstacle)
		}
		if ailments := v.oldAilments(s); ailments != "" {
			if v.Now.Sub(p.Pod.Created) < troubleGrace { // a new agent needs time for its first connections
				return found, Wait{Why: why(TakingOver, "waiting for the seats to get in touch with %s", t.StatefulSet)}
			}
			return refuse("every old member must be well; " + ailments)
		}
		if obstacle := misfit(s); obstacle != "" {
			return refuse(obstacle)
		}
		byService := v.listedByService(s)
		if byService != "" && (len(s.Pods) > 1 || !s.Freezes) {
			return refuse(byService + "; list its members by the names of a headless Service")
		}
		if heard = heard && s.Findings != nil; heard {
			found.Unjoinable = cmp.Or(found.Unjoinable, s.Findings.Unjoinable, byService)
		}
		if harm := v.Old.harmOfCopy(s); found.Unjoinable != "" && harm != "" {
			return refuse(found.Unjoinable + ", and " + harm + "; mend either")
		}
	}
	if !heard {
		return found, v.waitFor(TakingOver, "waiting for the seats to check "+t.StatefulSet, v.seatAilments(filter(filter(v.Seats, (*Place).Active), func(p *Place) bool { return !p.blank() })))
	}
	return found, nil
}

func (v *View) oldAilments(s *member.Survey) string {
	var all []string
	for ordinal, pod := range s.Pods {
		if pod.Problem != "" {
			all = append(all, v.oldPodName(ordinal)+": "+pod.Problem)
		}
	}
	return strings.Join(all, "; ")
}

// misfit says how the member list differs from the pods, all of which are well.
func misfit(s *member.Survey) string {
	for _, m := range s.Status.Members {
		if !slices.ContainsFunc(s.Pods, func(pod member.OldPod) bool { return pod.Member == m.ID }) {
			return fmt.Sprintf("it lists member %s at %s, which none of its pods runs; remove that member", m.ID, m.Host)
		}
	}
	if len(s.Status.Members) != len(s.Pods) {
		return "its pods are not all members of one cluster; mend that first"
	}
	return ""
}

func listedHosts(s *member.Survey) (hosts []string) {
	for _, pod := range s.Pods {
		m, _ := s.Status.Members.ByID(pod.Member)
		hosts = append(hosts, m.Host)
	}
	return hosts
}

// listedByService finds a member that would lose its address with the Service.
func (v *View) listedByService(s *member.Survey) string {
	for _, m := range s.Status.Members {
		t, labels := v.Record.Takeover, strings.Split(m.Host, ".")
		name := labels[0]
		if len(labels) > 1 && strings.HasPrefix(name, t.StatefulSet+"-") && !slices.Contains(t.Services, name) && t.ByAddress {
			name = labels[1] // it is a pod's
		}
		if slices.Contains(t.Services, name) {
			return fmt.Sprintf("its peers know member %s by Service %s, which is also its clients'", m.ID, name)
		}
	}
	return ""
}
