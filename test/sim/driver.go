package sim

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// This file is to the model what a driver is to a real store. An agent uses the
// model through it, and so does the conformance suite.

const newerData = "the data is of a newer series"

var (
	killed  = store.Exit{Problem: member.Problem{Cause: member.Killed, Detail: "killed"}}
	dropped = store.Exit{Problem: member.Problem{Detail: "it was removed"}, Damage: "the cluster has dropped its member"}
)

// traits are the ways in which a store may differ from etcd. ZooKeeper has all.
type traits struct {
	noHandOver bool
	// quietFollowers do not say who leads.
	quietFollowers bool
	// noTerms has applied its whole log whenever it has no quorum, and tells only the position.
	noTerms bool
}

func (w *World) setTraits(names []string) error {
	w.store.traits = traits{}
	for _, name := range names {
		switch name {
		case "no-hand-over":
			w.store.noHandOver = true
		case "quiet-followers":
			w.store.quietFollowers = true
		case "no-terms":
			w.store.noTerms = true
		default:
			return fmt.Errorf("no trait %q", name)
		}
	}
	return nil
}

// launch starts the store. An exit says that it gave up at once.
func (a *agent) launch(how store.Start) (*store.Exit, error) {
	switch empty := a.volume.data == nil; {
	case how.Mode == store.Resume && empty:
		return nil, errors.New("there is no data to resume from")
	case how.Mode != store.Resume && !empty:
		return nil, errors.New("a new member cannot start on a used disk")
	case a.refusal() != nil:
		return &store.Exit{Problem: *a.refusal(), Refused: true}, nil
	case how.Mode == store.Found:
		a.volume.data = a.w.found(a, how.Members)
	case how.Mode == store.Join:
		if a.volume.data = a.w.join(a, how.Self); a.volume.data == nil {
			return &store.Exit{Problem: member.Problem{Detail: "no peer knows it as a learner"}, Refused: true}, nil
		}
	}
	a.running = a.volume.data
	return nil, nil
}

// refusal says why the store will not start, if it will not.
func (a *agent) refusal() *member.Problem {
	for _, flag := range []string{badFlag, fickleFlag} {
		if bytes.Contains(a.config.Settings, []byte(flag)) {
			return &member.Problem{Cause: member.BadSettings, Detail: "unknown flag " + flag}
		}
	}
	switch data := a.volume.data; {
	case a.volume.full:
		return &member.Problem{Cause: member.VolumeFull, Detail: "its volume is full"}
	case data != nil && a.series().Before(data.series), data == nil && a.w.leads() && a.series().Before(a.w.store.leader.running.series):
		return &member.Problem{Cause: member.BadSettings, Detail: newerData}
	case data == nil && a.w.store.lowered != "" && a.w.store.loweredIn == a.config.Incarnation:
		return &member.Problem{Cause: member.Crashed, Detail: "nobody may join during a downgrade"}
	}
	return nil
}

// vanished reports whether the files under a running store are no longer its own.
func (a *agent) vanished() bool { return a.running != a.volume.data }

// givesUp reports whether a running store ends, as it does once a peer tells it
// that its member was removed.
func (a *agent) givesUp() (store.Exit, bool) {
	if !a.w.leads() || !a.reaches(a.w.store.leader) || a.running.cluster != a.w.store.leader.running.cluster {
		return store.Exit{}, false
	}
	_, listed := a.w.members().ByID(a.running.member)
	return dropped, !listed
}

func (a *agent) follows() bool {
	return a.w.leads() && slices.Contains(a.w.around(a.w.store.leader), a)
}

func (a *agent) inQuorum() bool { return a.follows() && a.running.votes(a.w.members()) }

func (a *agent) status() *member.Status {
	model := &a.w.store
	s := &member.Status{
		Member: a.running.member, ClusterID: a.running.cluster, Version: a.config.Version,
		Floor: a.running.series, Lowered: model.lowered,
		NoHandOver: model.noHandOver, MaxLearners: 1, Size: 1 << 20,
	}
	if !strings.HasPrefix(s.Version, "3.5.") {
		s.MaxLearners = 8
	}
	if a.follows() {
		if a == model.leader || !model.quietFollowers {
			s.Leader = model.leader.running.member
		}
		if s.InQuorum = a.running.votes(a.w.members()); s.InQuorum {
			a.running.log = model.leader.running.log // a read waits for what was committed
			s.Durable = a.running.end()
		}
	}
	s.Position, s.Revision, s.Members = a.running.end(), a.running.last().revision, a.running.last().members
	s.Learner = !a.running.votes(s.Members)
	if !a.follows() && !model.noTerms {
		applied := max(1, len(a.running.log)-a.volume.unapplied)
		s.Logged, s.LoggedTerm = s.Position+a.volume.tail, a.w.lastTerm(a.running)
		s.Position, s.Revision = member.Position(applied), a.running.log[applied-1].revision
	}
	a.addUpkeep(s)
	return s
}

// lastTerm counts from one, since zero means that a store does not tell.
func (w *World) lastTerm(r *replica) uint64 {
	if w.store.noTerms {
		return 0
	}
	return uint64(r.last().term) + 1
}

// change carries out a command about the member list or its leader.
func (a *agent) change(command member.Command) error {
	switch {
	case command.Verb == member.HandOver && a.w.store.noHandOver:
		return errors.ErrUnsupported
	case command.Verb == member.HandOver && a != a.w.store.leader:
		return nil
	case !a.inQuorum():
		return member.NotNow("%s is not in a quorum", a.config.Seat)
	case command.Verb == member.ClearAlarm:
		a.w.space.alarm = ""
		return nil
	case command.Verb == member.Lower:
		a.w.store.lowered, a.w.store.loweredIn = command.Series, a.config.Incarnation
		return nil
	}
	return a.w.reconfigure(a.addressed(command))
}

// models are the store as it is for etcd, and as it is for ZooKeeper.
var models = []struct{ name, script string }{
	{"etcd", ""},
	{"zookeeper", "traits no-hand-over quiet-followers no-terms"},
}
