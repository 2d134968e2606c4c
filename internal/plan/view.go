package plan

import (
	"cmp"
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// View is a Cluster with its seats and its member list matched to each other.
type View struct {
	Cluster
	Seats []*Place
	// Members is the best list known, by seat and with strangers last. It is
	// the store's current one if Quorum, and otherwise good for words only.
	Members []*Member
	// Quorum means that some member has just been answered by a quorum.
	Quorum bool
	// Store is the word of the best informed member, or nil.
	Store *member.Status
	// Operation is the one whose turn it is, if any.
	Operation *Operation
}

// Place is a seat, with its entry in the record and its member.
type Place struct {
	Seat
	// Entry has no State if the record does not know the seat.
	Entry SeatRecord
	// Member is nil for a spare: a seat that the list does not name.
	Member *Member
	// Stranded means that its volume has been out of reach for too long.
	Stranded bool
	// outsider means that its agent answers for another incarnation, and so has no Report.
	outsider bool
}

// Member is an entry of the member list, with its seat.
type Member struct {
	member.Member
	// Seat is nil for a stranger: a member whose address is no active seat's.
	Seat *Place
	// Old is set for a member of the cluster that is being taken over. It has no seat, and is no stranger.
	Old *Predecessor
	// knownClaim and knownVolume are where the record last saw its data.
	knownClaim, knownVolume string
}

// Look makes the view of a cluster.
func Look(c Cluster) *View {
	v := &View{Cluster: c}
	for _, seat := range c.Seats {
		p := &Place{Seat: seat}
		if i := slices.IndexFunc(c.Record.Seats, func(e SeatRecord) bool { return e.Number == seat.Number }); i >= 0 {
			p.Entry = c.Record.Seats[i]
		}
		if p.Report != nil && p.Report.Incarnation != c.Record.Incarnation {
			p.Report, p.outsider = nil, true
		}
		v.Seats = append(v.Seats, p)
	}
	for _, p := range v.Seats {
		if status := p.status(); status != nil && len(status.Members) > 0 && v.betterInformed(status, v.Store) {
			v.Store = status
		}
	}
	v.hearOld()
	v.Quorum = v.Store != nil && v.Store.InQuorum
	v.seatMembers()
	for _, p := range v.Seats {
		p.Stranded = v.stranded(p)
	}
	if len(c.Operations) > 0 && (!c.Record.Takeover.Joined() || v.orphaned()) {
		v.Operation = v.turn()
	}
	return v
}

func (v *View) betterInformed(a, b *member.Status) bool {
	switch {
	case b == nil:
		return true
	case a.InQuorum != b.InQuorum:
		return a.InQuorum
	case v.backers(a) != v.backers(b):
		return v.backers(a) > v.backers(b)
	case a.Position != b.Position:
		return a.Position > b.Position
	}
	return a.Member == a.Leader
}

// backers counts the members of a list that are in a quorum. An old copy of a
// disk can be a quorum by itself, with any position, but nobody backs it.
func (v *View) backers(of *member.Status) int {
	return len(filter(v.Seats, func(p *Place) bool {
		return of.InQuorum && p.status() != nil && p.status().InQuorum && slices.Contains(of.Members.Voters(), p.status().Member)
	}))
}

func (v *View) seatMembers() {
	for _, entry := range v.List() {
		m := &Member{Member: entry, Old: v.predecessor(entry)}
		if p, ok := first(v.Seats, func(p *Place) bool { return p.Active() && p.Host == m.Host }); ok {
			m.Seat, p.Member = p, m
		}
		if known, ok := first(v.Record.Members, func(r MemberRecord) bool { return r.ID == m.ID }); ok {
			m.knownClaim, m.knownVolume = known.Claim, known.Volume
		}
		v.Members = append(v.Members, m)
	}
	slices.SortStableFunc(v.Members, func(a, b *Member) int { return cmp.Compare(a.order(), b.order()) })
}

// List returns the best member list known, as the store spells it.
func (v *View) List() member.List {
	if v.Store != nil {
		return v.Store.Members
	}
	var list member.List
	for _, m := range v.Record.Members {
		list = append(list, m.Member)
	}
	return list
}

// Voters returns the members that vote.
func (v *View) Voters() []*Member {
	return filter(v.Members, func(m *Member) bool { return !m.Learner })
}

func (v *View) learners() []*Member {
	return filter(v.Members, func(m *Member) bool { return m.Learner })
}

// Leader returns the leader of a quorum, or nil.
func (v *View) Leader() *Member {
	if !v.Quorum {
		return nil
	}
	leader, _ := first(v.Members, func(m *Member) bool {
		if v.Store.Leader != "" {
			return m.ID == v.Store.Leader
		}
		// Only the leader knows. It is named even while it stops.
		return m.Seat != nil && m.Seat.status() != nil && m.Seat.status().InQuorum && m.Seat.status().Leader == m.ID
	})
	return leader
}

// complete reports whether a quorum lists as many voters as the spec asks for, and no learner.
func (v *View) complete() bool {
	return v.Quorum && len(v.Members) == v.Spec.Replicas && len(v.learners()) == 0
}

// whole reports whether, besides, every active seat holds a member that is fit.
func (v *View) whole() bool {
	return v.complete() && v.othersWell(nil) && !slices.ContainsFunc(v.Seats, func(p *Place) bool { return p.Active() && !p.fit() })
}

// Hibernating reports whether no pod should run.
func (v *View) Hibernating() bool {
	return v.Spec.Replicas == 0 && !v.staysUp() && !v.Record.Takeover.Entangled()
}

// Active reports whether the seat has, or is to get, a pod.
func (p *Place) Active() bool { return p.Entry.State == Active }

// disk is the zero Disk while the agent is silent.
func (p *Place) disk() member.Disk {
	if p.Report == nil {
		return member.Disk{}
	}
	return p.Report.Disk
}

func (p *Place) status() *member.Status {
	if p.Report == nil {
		return nil
	}
	return p.Report.Store
}

// present reports whether the seat's agent answers and is not on its way out.
func (p *Place) present() bool {
	return p.Report != nil && !p.Report.Stopping && p.Pod != nil && !p.Pod.Terminating
}

// fit reports whether the seat's member is well, and its pod ready.
func (p *Place) fit() bool { return p.Member != nil && p.Member.Well() && p.Pod.Ready }

// doomed reports whether the volume is gone, or will go with the pod.
func (p *Place) doomed() bool { return p.Claim == nil || !p.Claim.Deleted.IsZero() }

// blank reports whether the seat could take a new member now.
func (p *Place) blank() bool { return p.present() && !p.doomed() && p.disk().State == member.Empty }

func (p *Place) troubledBy(reasons ...Reason) bool {
	return p.Trouble != nil && slices.Contains(reasons, p.Trouble.Reason)
}

func (p *Place) hasProblem(causes ...member.Cause) bool {
	return p.Report != nil && p.Report.Problem != nil && slices.Contains(causes, p.Report.Problem.Cause)
}

// Name is the member's seat, or for a stranger its identity and address.
func (m *Member) Name() string {
	if m.Old != nil {
		return m.Old.Name
	}
	if m.Seat == nil {
		return string(m.ID) + "@" + m.Host
	}
	return m.Seat.Name
}

// Well reports whether the member is known to vote now, and can be counted on.
func (m *Member) Well() bool {
	if m.Old != nil {
		return !m.Learner && m.Old.Problem == ""
	}
	return !m.Learner && m.runs() && m.Seat.Report.Serving()
}

// runs reports whether the store answers as this very member.
func (m *Member) runs() bool {
	return m.Seat != nil && m.Seat.present() && m.Seat.status() != nil && m.Seat.status().Member == m.ID
}

func (m *Member) hasItsDisk() bool {
	return m.Seat != nil && m.Seat.disk().State == member.InUse && m.Seat.disk().Member == m.ID
}

func (m *Member) order() int {
	if m.Seat == nil {
		return maxSeats
	}
	return m.Seat.Number
}

func first[T any](all []T, match func(T) bool) (T, bool) {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i], true
	}
	var none T
	return none, false
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(x T) bool { return !keep(x) })
}
