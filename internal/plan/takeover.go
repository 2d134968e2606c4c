package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// A takeover gets a cluster from a StatefulSet of someone else's. All the new members join it,
// its Services are led to them, and its own members then leave one at a time. Only after that
// do the peers change to Quorate's TLS. A cluster that cannot be joined is copied.

// Phase is how far a takeover has got.
type Phase string

// The phases. All before Securing can be backed out of, as long as an old member is left.
const (
	// Checking changes nothing of the old cluster's.
	Checking Phase = "Checking"
	// Mingling has the new members join, and Copying has one of them stage the data.
	Mingling Phase = "Joining"
	Copying  Phase = "Copying"
	// Relieving has the old members leave.
	Relieving Phase = "Retiring"
	Securing  Phase = "Securing"
	TakenOver Phase = "Done"

	Withdrawing Phase = "BackingOut"
	Withdrawn   Phase = "BackedOut"
)

// Peers says how members speak to each other.
type Peers string

// The ways, in the order in which a takeover goes through them.
const (
	PlainPeers Peers = "Plain"
	// MixedPeers dial with TLS, and still take plain text.
	MixedPeers  Peers = "Mixed"
	SecurePeers Peers = ""
)

// Takeover is part of the record, and stays there once it is done.
type Takeover struct {
	StatefulSet string    `json:"statefulSet"`
	Phase       Phase     `json:"phase"`
	Since       time.Time `json:"since"`
	Layout
	// Listed has the host by which the store lists each old pod's member, by ordinal.
	Listed []string `json:"listed,omitempty"`
	Peers  Peers    `json:"peers,omitempty"`
	// Readdressed means that the store's log has other addresses for the members than they end up with.
	Readdressed bool `json:"readdressed,omitempty"`
	// ByCopy means that the old and the new never share a list.
	ByCopy bool `json:"byCopy,omitempty"`
	// Connected are the UIDs of the old pods to which clients could have connections once the Services were closed.
	Connected []string `json:"connected,omitempty"`
}

// Layout is where the old cluster and its clients are. It is fixed once the checks have passed.
type Layout struct {
	// Hosts are those of its pods, by ordinal.
	Hosts []string `json:"hosts,omitempty"`
	// ByAddress means that the pods have their names from one of the Services, and so Hosts follow their addresses.
	ByAddress  bool `json:"byAddress,omitempty"`
	ClientPort int  `json:"clientPort,omitempty"`
	// Services lead its clients to it.
	Services []string `json:"services,omitempty"`
	// PeerCA means that the spec gives the CA of its peers.
	PeerCA bool `json:"peerCA,omitempty"`
}

func (l Layout) equal(other Layout) bool {
	return slices.Equal(l.Hosts, other.Hosts) && slices.Equal(l.Services, other.Services) && l.ClientPort == other.ClientPort && l.PeerCA == other.PeerCA
}

// In reports whether there is a takeover, and in one of some phases.
func (t *Takeover) In(phases ...Phase) bool { return t != nil && slices.Contains(phases, t.Phase) }

// Entangled reports whether the old cluster has been changed, and is still there.
func (t *Takeover) Entangled() bool { return t.In(Mingling, Copying, Relieving, Withdrawing) }

// Joined reports whether old and new members share a list.
func (t *Takeover) Joined() bool { return t.Entangled() && !t.ByCopy }

// HasClients reports whether the old Services are to lead to the new members.
func (t *Takeover) HasClients() bool { return t.In(Copying, Relieving, Securing, TakenOver) }

// OldSet is the StatefulSet that is being taken over.
type OldSet struct {
	Name     string
	Replicas int
	Layout
	// Pods are those that exist, by ordinal.
	Pods map[int]OldPod
	// Ordered means that it stops no pod while another is not ready.
	Ordered bool
	// Obstacle is what Kubernetes shows to stand in the way, and what to do about it.
	Obstacle string
	// HarmOfFreezing and HarmOfRestarting are what would come of the two ways in which a copy stops writes.
	HarmOfFreezing, HarmOfRestarting string
	// Inherited means that all of its Services are Quorate's, and Returned that none is.
	Inherited, Returned bool
}

// OldPod is one of its pods.
type OldPod struct {
	UID, IP string
	// Stopping is since when, or zero.
	Stopping time.Time
	// Unready is since when, or zero.
	Unready time.Time
}

// Predecessor is what is known of an old member.
type Predecessor struct {
	Ordinal int
	Name    string
	// Votes is its store's word. Problem is empty only if it is also meant to go on running.
	Votes   bool
	Problem string
}

// ScaleOld sets the old StatefulSet's size, and only ever lowers it.
type ScaleOld struct {
	Why
	To int
}

func (s ScaleOld) String() string { return fmt.Sprintf("scale-old to %d (%s)", s.To, s.Reason) }

// DeleteOld deletes pods of the old StatefulSet.
type DeleteOld struct {
	Why
	Ordinals []int
}

func (d DeleteOld) String() string { return fmt.Sprintf("delete-old %v (%s)", d.Ordinals, d.Reason) }

func (v *View) noteTakeover(t Takeover, action string, reason Why) Note {
	if v.Record.Takeover == nil || t.Phase != v.Record.Takeover.Phase || t.Peers != v.Record.Takeover.Peers {
		t.Since = v.Now
	}
	next := v.Record
	next.Takeover = &t
	return Note{Why: reason, Action: action, Record: next, Routine: reason.Reason == Remembering}
}

// followOldPods tells the agents of an old pod that has no name to go by, and has come back at another address.
func followOldPods(v *View) Step {
	if !v.Record.Takeover.Entangled() || !v.Record.Takeover.ByAddress {
		return nil
	}
	t := *v.Record.Takeover
	t.Hosts = slices.Clone(t.Hosts)
	for ordinal, host := range t.Hosts {
		t.Hosts[ordinal] = cmp.Or(v.Old.Pods[ordinal].IP, host)
	}
	if t.equal(v.Record.Takeover.Layout) {
		return nil
	}
	return v.noteTakeover(t, "remember", why(Remembering, "recording where the old pods are"))
}

// surveyors are the seats whose agents have looked at the old cluster as the record has it, the best informed first.
func (v *View) surveyors() []*Place {
	seats := filter(v.Seats, func(p *Place) bool {
		return p.Active() && p.present() && p.disk().ID != "" && p.Report.Survey != nil && p.Report.Survey.Edition == p.Edition &&
			len(p.Report.Survey.Pods) == len(v.Record.Takeover.Hosts)
	})
	position := func(p *Place) member.Position {
		if s := p.Report.Survey.Status; s != nil {
			return s.Position + 1
		}
		return 0
	}
	slices.SortStableFunc(seats, func(a, b *Place) int { return cmp.Compare(position(b), position(a)) })
	return seats
}

// survey is nil while no agent has one.
func (v *View) survey() *member.Survey {
	if v.Record.Takeover == nil {
		return nil
	}
	if seats := v.surveyors(); len(seats) > 0 {
		return seats[0].Report.Survey
	}
	return nil
}

// hearOld lets the old members speak for the list, of which they take one learner at a time.
func (v *View) hearOld() {
	if !v.Record.Takeover.Joined() {
		return
	}
	var leader member.ID
	if s := v.survey(); s != nil && s.Status != nil {
		if leader = s.Status.Leader; v.betterInformed(s.Status, v.Store) {
			v.Store = s.Status
		}
	}
	if v.Store != nil {
		status := *v.Store
		status.MaxLearners, status.Leader = 1, cmp.Or(status.Leader, leader)
		v.Store = &status
	}
}

// predecessor returns nil for a member that is not one of the old cluster's.
func (v *View) predecessor(m member.Member) *Predecessor {
	t := v.Record.Takeover
	if !t.Joined() || !slices.Contains(t.Listed, m.Host) {
		return nil
	}
	ordinal := slices.Index(t.Listed, m.Host)
	old := &Predecessor{Ordinal: ordinal, Name: v.oldPodName(ordinal), Problem: "no agent has seen it"}
	if s := v.survey(); s != nil {
		if old.Problem = s.Pods[ordinal].Problem; old.Problem == "" && s.Pods[ordinal].Member != m.ID {
			old.Problem = "another member runs in its pod"
		}
	}
	old.Votes = old.Problem == ""
	if pod, exists := v.Old.Pods[ordinal]; !exists || !pod.Stopping.IsZero() || ordinal >= v.Old.Replicas {
		old.Problem = "its pod is stopping or gone"
	}
	return old
}

func (v *View) oldPodName(ordinal int) string {
	return fmt.Sprintf("pod/%s-%d", v.Record.Takeover.StatefulSet, ordinal)
}

func (v *View) predecessors() []*Member {
	return filter(v.Members, func(m *Member) bool { return m.Old != nil })
}

// orphaned reports whether the old members have gone while the quorum needed them.
func (v *View) orphaned() bool {
	return v.Record.Takeover.Joined() && !v.Quorum && v.Old.Replicas == 0 && len(v.Old.Pods) == 0
}

// tellOld has a command carried out in the old cluster. An agent whose store runs may have more rights there.
func (v *View) tellOld(verb member.Verb, m member.Member, subject string, reason Why) Step {
	seats := filter(v.surveyors(), func(p *Place) bool { return p.Report.Survey.Status != nil })
	if len(seats) == 0 {
		return v.waitFor(reason.Reason, "no agent is in touch with the old cluster", v.seatAilments(filter(v.Seats, (*Place).Active)))
	}
	worth := func(p *Place) int {
		switch {
		case p.Member == nil || !p.Member.runs():
			return 0
		case p.Member.ID == m.ID && verb == member.Remove:
			return 1
		case p.Member.Learner:
			return 2
		}
		return 3
	}
	via := slices.MaxFunc(seats, func(a, b *Place) int { return cmp.Compare(worth(a), worth(b)) })
	list := via.Report.Survey.Status.Members
	if v.Record.Takeover.Joined() {
		list = v.List()
	}
	return Tell{Why: reason, Subject: subject, Agents: []*Place{via}, Command: member.Command{Verb: verb, Old: true, Member: m, Members: list}}
}

// final keeps later rules from being asked, if a step is only a wait.
func final(step Step) Step {
	if wait, waits := step.(Wait); waits {
		wait.final = true
		return wait
	}
	return step
}
