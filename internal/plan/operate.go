package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

// Action is what an Operation asks for.
type Action string

// The actions.
const (
	RestartMembers Action = "restart"
	ReplaceMember  Action = "replace"
	MoveLeader     Action = "move-leader"
	DefragmentAll  Action = "defragment"
	RotateCAs      Action = "rotate the CAs"
	DropOldCAs     Action = "drop the old CAs"
	TakeBackup     Action = "backup"
	RunDrill       Action = "drill"
	RestoreData    Action = "restore"
	RecoverQuorum  Action = "recover"
)

// Operation is a request to do something once.
type Operation struct {
	UID, Name string
	Action    Action
	// Member is the seat that it names, if any.
	Member string
	// WrongData makes a replacement a person's verdict in a dispute.
	WrongData bool
	// Begun means that its own status says so.
	Begun bool

	// Replaces is the incarnation that a restore is meant for, and Target its point, unless Empty.
	Replaces member.Incarnation
	Target   member.Point
	Empty    bool
	// Plan is the ID of the recovery that is approved.
	Plan string
}

// OperationRecord ties an operation to the very pods and member that there were
// when it began. Acting on those again does nothing, so it happens once.
type OperationRecord struct {
	UID   string    `json:"uid"`
	Since time.Time `json:"since"`
	// Pods are to be made anew.
	Pods []PodRecord `json:"pods,omitempty"`
	// Member is to be replaced, or to stop leading.
	Member member.ID `json:"member,omitempty"`

	// Result is set once it has ended.
	Result string `json:"result,omitempty"`
	Failed bool   `json:"failed,omitempty"`
}

// PodRecord names a seat's pod. It has no UID if there was none.
type PodRecord struct {
	Seat int    `json:"seat"`
	UID  string `json:"uid,omitempty"`
}

// operate carries out the operation whose turn it is. A restore and a recovery have rules of their own.
func operate(v *View) Step {
	op, noted := v.Operation, v.Record.Operation
	switch {
	case op == nil, op.replacesData(), noted != nil && noted.Result != "", !v.Record.Founded:
		return nil
	case op.task() != "":
		return v.runJob()
	case noted == nil && v.Record.Restore != nil:
		return nil
	case noted == nil:
		return v.beginOperation()
	case op.Action == ReplaceMember:
		return v.awaitReplacement()
	case op.Action == MoveLeader:
		return v.moveLeader()
	case op.Action == DefragmentAll:
		return v.defragmentAsAsked()
	case op.Action == RotateCAs, op.Action == DropOldCAs:
		return v.rotateAsAsked()
	}
	if step, done := v.restartPods(); !done {
		return step
	}
	return v.endOperation(false, "restarted "+names(v.seatsOf(noted.Pods)))
}

func (v *View) noteOperation(r *OperationRecord, action, detail string) Note {
	next := v.Record
	next.Operation = r
	return Note{Why: Why{Reason: Requested, Detail: detail}, Action: action, Record: next}
}

func (v *View) endOperation(failed bool, result string) Step {
	action := "finish "
	if failed {
		action = "fail "
	}
	ended := OperationRecord{UID: v.Operation.UID, Since: v.Now, Result: result, Failed: failed}
	return v.noteOperation(&ended, action+v.Operation.Name, v.Operation.Name+": "+result)
}

func (v *View) failOperation(format string, args ...any) Step {
	return v.endOperation(true, fmt.Sprintf(format, args...))
}

// namedSeat is nil if the operation names none, or one that there is not.
func (v *View) namedSeat() *Place {
	p, _ := first(v.Seats, func(p *Place) bool { return p.Active() && p.Name == v.Operation.Member })
	return p
}

func (v *View) beginOperation() Step {
	op, named, seats := v.Operation, v.namedSeat(), filter(v.Seats, (*Place).Active)
	begun := &OperationRecord{UID: op.UID, Since: v.Now}
	note := v.noteOperation(begun, "begin "+op.Name, fmt.Sprintf("%s: beginning to %s", op.Name, op.Action))
	switch leader := v.Leader(); {
	case op.Member != "" && named == nil:
		return v.failOperation("%s has no member %s; its members are %s", v.Name, op.Member, names(seats))
	case op.Action == RestartMembers && named != nil:
		begun.Pods = podsOf(named)
	case op.Action == RestartMembers:
		begun.Pods = podsOf(seats...)
	case !v.Quorum:
		return nil
	case op.Action == DefragmentAll, op.Action == RotateCAs, op.Action == DropOldCAs:
	case op.Action == ReplaceMember:
		if named.Member == nil || v.awaitsAnother(named) && !v.disputed() {
			return nil // a repair or a move comes first, unless it is halted
		}
		entry := named.Entry
		begun.Member, entry.Moving = named.Member.ID, Requested
		note.Record = note.Record.with(entry)
	case leader == nil || !leader.Well():
		return nil
	case named == leader.Seat:
		return v.endOperation(false, named.Name+" leads")
	case len(v.Voters()) == 1 && named == nil:
		return v.failOperation("%s is the only voter", leader.Name())
	case leader.Seat.status().NoHandOver && named != nil:
		return v.failOperation("the store cannot be told whom to elect; leave out moveLeader.to, and the leader is restarted")
	case leader.Seat.status().NoHandOver:
		begun.Member, begun.Pods = leader.ID, podsOf(leader.Seat)
	default:
		begun.Member = leader.ID
	}
	return note
}

func podsOf(seats ...*Place) []PodRecord {
	pods := make([]PodRecord, len(seats))
	for i, p := range seats {
		if pods[i].Seat = p.Number; p.Pod != nil {
			pods[i].UID = p.Pod.UID
		}
	}
	return pods
}

// seatsOf leaves out the seats that have been given up since.
func (v *View) seatsOf(pods []PodRecord) []*Place {
	return filter(v.Seats, func(p *Place) bool {
		return p.Active() && slices.ContainsFunc(pods, func(pod PodRecord) bool { return pod.Seat == p.Number })
	})
}

// restartPods is done once the noted pods have gone, and their seats are fit. It
// gives up on one that does not come back, which the next operation may be meant to cure.
func (v *View) restartPods() (step Step, done bool) {
	pods := v.Record.Operation.Pods
	seats := v.seatsOf(pods)
	due := filter(seats, func(p *Place) bool { return p.Pod != nil && slices.Contains(pods, PodRecord{p.Number, p.Pod.UID}) })
	if step := v.failIfDown(filter(seats, func(p *Place) bool { return !slices.Contains(due, p) })); step != nil {
		return step, false
	}
	if len(due) > 0 {
		return v.restartFor(due, Requested, "for "+v.Operation.Name), false
	}
	return nil, !slices.ContainsFunc(seats, func(p *Place) bool { return !p.fit() })
}

// failIfDown ends the operation if one of some seats has been down for its whole deadline.
func (v *View) failIfDown(seats []*Place) Step {
	p, ok := first(seats, func(p *Place) bool { return v.downFor(p, v.Spec.Deadline) })
	if !ok || v.Now.Sub(v.Record.Operation.Since) < v.Spec.Deadline {
		return nil
	}
	ailment, _ := v.Ailment(p)
	return v.failOperation("%s has not come back within %s (%s)", p.Name, v.Spec.Deadline, ailment.Detail)
}

func (v *View) awaitReplacement() Step {
	surplusStays := v.disputed() && len(v.Voters()) > v.Spec.Replicas // until another member is named
	if id := v.Record.Operation.Member; !v.listed(id) && (v.whole() || surplusStays) {
		return v.endOperation(false, fmt.Sprintf("replaced %s (member %s)", v.Operation.Member, id))
	}
	return nil
}

func (v *View) moveLeader() Step {
	noted, leader, named := v.Record.Operation, v.Leader(), v.namedSeat()
	overdue := v.Now.Sub(noted.Since) >= v.Spec.Deadline
	if step, done := v.restartPods(); !done && !overdue {
		return step
	}
	heir, willing := v.heir(leader)
	if named != nil {
		heir, willing = named.Member, named.fit()
	}
	switch {
	case v.Operation.Member != "" && named == nil:
		return v.failOperation("%s is no longer a member", v.Operation.Member)
	case leader != nil && (named == nil && leader.ID != noted.Member || named != nil && leader.Seat == named):
		return v.endOperation(false, leader.Name()+" leads")
	case overdue:
		return v.failOperation("leadership could not be moved within %s", v.Spec.Deadline)
	case leader != nil && len(noted.Pods) > 0:
		return v.failOperation("%s was restarted, and has been elected again", leader.Name())
	case leader == nil || !leader.Well() || !willing:
		return nil
	}
	return v.handOver(leader, heir, why(Requested, "%s: handing leadership to %s for %s", leader.Name(), heir.Name(), v.Operation.Name))
}
