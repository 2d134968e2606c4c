package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// consensus is a replicated log with Raft's rule for elections. Like a real
// store it trusts its members' disks, so it loses writes if a bad one votes.
type consensus struct {
	traits
	leader *agent
	term   int
	added  int
	// lowered is the series of a downgrade that is under way.
	lowered   member.Series
	loweredIn member.Incarnation
	// acknowledged is the log as of the last write that a client saw succeed.
	acknowledged   []entry
	acknowledgedBy member.Incarnation
	// lineages says which data each member has had from its first start.
	lineages map[member.ID]int
}

// entry is a client's write, a change of members or a new leader's mark.
type entry struct {
	term, serial int
	members      member.List
	// revision is that of the content, which a write raises, and at is when it last did.
	write    bool
	revision member.Revision
	at       time.Time
}

// replica is one member's data. Logs share their entries, which never change.
type replica struct {
	// waste is what defragmenting gives back, and flaw is a change that no checksum shows.
	waste int64
	flaw  int

	cluster string
	member  member.ID
	log     []entry
	// series is the oldest that can read it.
	series member.Series

	// The rest is the truth about the data, which only the checks may use.
	lineage                      int
	damaged, foreign, rolledBack bool
}

func (r *replica) end() member.Position { return member.Position(len(r.log)) }

func (r *replica) last() entry { return r.log[len(r.log)-1] }

func (r *replica) inspect() store.Data {
	switch {
	case r == nil:
		return store.Data{Empty: true}
	case r.damaged:
		return store.Data{Damage: "its log fails a checksum"}
	}
	return store.Data{ClusterID: r.cluster, Member: r.member, Position: r.end()}
}

func (r *replica) votes(in member.List) bool { return slices.Contains(in.Voters(), r.member) }

func compareLogs(a, b *replica) int {
	return cmp.Or(cmp.Compare(a.last().term, b.last().term), cmp.Compare(a.end(), b.end()))
}

func majority(of member.List) int { return len(of.Voters())/2 + 1 }

// found derives the members' names from the list alone, as etcd does, so a
// founder that is told twice comes back as the same member.
func (w *World) found(a *agent, founders member.List) *replica {
	id := func(host string) member.ID {
		seat, _, _ := strings.Cut(host, "."+namespace)
		return member.ID(seat + "@" + string(a.config.Incarnation))
	}
	var list member.List
	for _, f := range founders {
		list = append(list, member.Member{ID: id(f.Host), Host: f.Host, Started: true})
	}
	w.checkFounding(a)
	return &replica{cluster: string(a.config.Incarnation), member: id(a.config.Host), log: []entry{{members: list, revision: 1}}, lineage: w.next()}
}

// join returns nil unless a peer has the member as a learner.
func (w *World) join(a *agent, self member.ID) *replica {
	for _, peer := range sorted(w.agents) {
		if peer.running == nil || !a.reaches(peer) {
			continue
		}
		if m, ok := peer.running.last().members.ByID(self); ok && m.Learner {
			newcomer := &replica{cluster: peer.running.cluster, member: self, log: peer.running.log[:1:1], lineage: w.next()}
			if w.leads() {
				newcomer.flaw = w.store.leader.running.flaw // it comes with the snapshot
			}
			return newcomer
		}
	}
	return nil
}

// around returns the running members of a's list that it can reach, itself too.
func (w *World) around(a *agent) []*agent {
	if a == nil || a.running == nil || w.agents[a.pod.Name] != a {
		return nil
	}
	return slices.DeleteFunc(sorted(w.agents), func(peer *agent) bool {
		if peer.running == nil || peer.running.cluster != a.running.cluster || !a.reaches(peer) {
			return true
		}
		_, listed := a.running.last().members.ByID(peer.running.member)
		return !listed
	})
}

func (w *World) votersAround(a *agent) []*agent {
	return slices.DeleteFunc(w.around(a), func(peer *agent) bool { return !peer.running.votes(a.running.last().members) })
}

// leads reports whether the leader is in touch with a quorum.
func (w *World) leads() bool {
	voters := w.votersAround(w.store.leader)
	return slices.Contains(voters, w.store.leader) && len(voters) >= majority(w.members())
}

// members is the leader's list.
func (w *World) members() member.List { return w.store.leader.running.last().members }

func (w *World) replicate() {
	if (!w.leads() || w.superseded(w.store.leader)) && !w.elect() {
		return
	}
	for _, a := range w.around(w.store.leader) {
		if !w.sometimes(3) {
			a.running.log = w.store.leader.running.log
		}
		if m, _ := w.members().ByID(a.running.member); !m.Started {
			m.Started = true
			w.commit(replaced(w.members(), m))
		}
	}
}

// elect picks any voter whose log is as good as those of a majority.
func (w *World) elect() bool {
	w.store.leader = nil
	candidates := sorted(w.agents)
	if w.unruly {
		w.random.Shuffle(len(candidates), func(i, j int) { candidates[i], candidates[j] = candidates[j], candidates[i] })
	}
	for _, a := range candidates {
		votes := slices.DeleteFunc(w.votersAround(a), func(voter *agent) bool { return compareLogs(voter.running, a.running) > 0 })
		if slices.Contains(votes, a) && len(votes) >= majority(a.running.last().members) && !w.superseded(a) {
			w.crown(a)
			return true
		}
	}
	return false
}

func (w *World) crown(a *agent) {
	if w.store.leader = a; a.config.Incarnation != w.store.loweredIn {
		w.store.lowered = ""
	}
	w.store.term++
	w.checkLeader(a)
	w.commit(w.members())
}

func (w *World) handOver(heir *agent) {
	if heir != w.store.leader && w.leads() {
		heir.running.log = w.store.leader.running.log
		w.crown(heir)
	}
}

// commit appends an entry that leaves the content as it is.
func (w *World) commit(members member.List) {
	last := w.store.leader.running.last()
	w.append(entry{members: members, revision: last.revision, at: last.at})
}

// append adds an entry to the logs of at least a majority.
func (w *World) append(e entry) {
	leader := w.store.leader
	e.term, e.serial = w.store.term, w.next()
	voters, needed := w.votersAround(leader), majority(w.members())
	log := append(slices.Clip(leader.running.log), e)
	spare := len(voters) - needed
	for _, a := range voters {
		if a != leader && spare > 0 && w.sometimes(2) {
			spare--
			continue
		}
		a.running.log = log
	}
}

// serveClient makes one write through the client Service, now and then.
func (w *World) serveClient() {
	if w.now.Sub(epoch)%(4*tickLength) != 0 || !w.leads() || w.held["clients"] || w.old.frozen && w.store.leader.old() {
		return
	}
	if w.old.size > 0 && w.oldServes() {
		w.write()
		return
	}
	for _, a := range w.votersAround(w.store.leader) {
		if pod, ok := w.pod(a.config.Seat); ok && isReady(pod) && w.selects(name+"-client", pod) {
			w.write()
			return
		}
	}
}

// write needs a leader, and returns the entry that it has acknowledged.
func (w *World) write() entry {
	leader := w.store.leader
	w.checkLeader(leader)
	w.append(entry{members: w.members(), write: true, revision: leader.running.last().revision + 1, at: w.now})
	w.succession.highest = leader.running.last().revision
	w.store.acknowledged, w.store.acknowledgedBy = leader.running.log, leader.config.Incarnation
	return leader.running.last()
}

// reconfigure is as lax as a store may be about removing, and as strict about adding.
func (w *World) reconfigure(command member.Command) error {
	if !w.leads() {
		return member.NotNow("there is no leader")
	}
	list := w.members()
	m, listed := list.ByID(command.Member.ID)
	around := w.around(w.store.leader)
	at := slices.IndexFunc(around, func(a *agent) bool { return a.running.member == m.ID })
	switch _, taken := list.ByHost(command.Member.Host); {
	case command.Verb == member.AddLearner && taken, command.Verb == member.Remove && !listed:
	case command.Verb == member.AddLearner && len(w.votersAround(w.store.leader)) < len(list.Voters()):
		return member.NotNow("not every voter is connected")
	case command.Verb == member.AddLearner:
		w.store.added++
		w.commit(replaced(list, member.Member{ID: member.ID(fmt.Sprint("m", w.store.added)), Host: command.Member.Host, Address: command.Member.Address, Learner: true}))
	case command.Verb == member.Remove && !m.Learner && len(list.Voters()) == 1:
		return member.NotNow("the last voter cannot be removed")
	case command.Verb == member.Remove:
		w.commit(slices.DeleteFunc(slices.Clone(list), func(other member.Member) bool { return other.ID == m.ID }))
		if !w.leads() {
			w.elect() // a leader that has removed itself does not leave the rest to time out
		}
	case command.Verb == member.Promote && listed && !m.Learner:
	case command.Verb == member.Readdress && listed:
		m.Address = ""
		w.commit(replaced(list, m))
	case at < 0:
		return member.NotNow("member %s is not connected", command.Member.ID)
	case command.Verb == member.HandOver:
		w.handOver(around[at])
	default:
		m.Learner = false
		w.commit(replaced(list, m))
	}
	return nil
}

// replaced returns a copy of a list with one member added or changed.
func replaced(list member.List, m member.Member) member.List {
	list = append(slices.DeleteFunc(slices.Clone(list), func(old member.Member) bool { return old.ID == m.ID }), m)
	slices.SortFunc(list, func(a, b member.Member) int { return cmp.Compare(a.ID, b.ID) })
	return list
}
