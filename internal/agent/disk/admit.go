package disk

import (
	"fmt"
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// Verbs returns the commands that Admit knows.
func Verbs() []member.Verb {
	return []member.Verb{
		member.Found, member.Join, member.SetAside, member.Stage, member.Unstage, member.Install, member.Defragment,
		member.AddLearner, member.Promote, member.Remove, member.HandOver, member.Lower, member.ClearAlarm,
		member.Readdress, member.Freeze, member.Thaw,
	}
}

// Admit decides on a command, given the agent's current report and marks. It
// returns true if the command is to be carried out, false if its effect is there
// already, and otherwise an error, which wraps member.ErrNotNow unless the
// command could never be right.
func Admit(config member.Config, r *member.Report, marks member.Marks, cmd member.Command) (bool, error) {
	if err := wellFormed(config, cmd); err != nil {
		return false, err
	}
	switch {
	case cmd.Incarnation != config.Incarnation:
		return false, member.NotNow("%s belongs to incarnation %s, not %s", config.Seat, config.Incarnation, cmd.Incarnation)
	case cmd.Verb == member.SetAside && r.Disk.State == member.Empty:
		// Whichever disk was meant, its data is out of the way.
		return false, nil
	case cmd.Disk == "" || cmd.Disk != r.Disk.ID:
		return false, member.NotNow("%s has disk %q, not %q", config.Seat, r.Disk.ID, cmd.Disk)
	case r.Stopping:
		return false, member.NotNow("%s is stopping", config.Seat)
	}

	var err error
	switch cmd.Verb {
	case member.Found, member.Join:
		return admitStart(r, marks, cmd)
	case member.Stage:
		return admitStage(r, cmd)
	case member.Unstage:
		return r.Staged != member.Staged{}, nil
	case member.Install:
		return admitInstall(r, cmd)
	case member.SetAside:
		err = admitSetAside(r, cmd)
	case member.Defragment:
		if last := r.Defragmentation; last.Running || cmd.Round != "" && cmd.Round == last.Round {
			return false, nil
		}
		err = admitChange(r, cmd)
	default:
		err = admitChange(r, cmd)
	}
	return err == nil, err
}

func wellFormed(config member.Config, cmd member.Command) error {
	listed, onList := cmd.Members.ByHost(config.Host)
	switch cmd.Verb {
	case member.Found:
		if !onList {
			return fmt.Errorf("%s is not among the founders", config.Host)
		}
	case member.Join:
		if !onList || listed.ID == "" || listed.ID != cmd.Member.ID || !listed.Learner {
			return fmt.Errorf("the list has no learner %q at %s; an empty disk joins as nothing else", cmd.Member.ID, config.Host)
		}
	case member.Stage:
		return wellFormedStaging(cmd.Staging)
	case member.SetAside, member.Unstage, member.Install, member.Defragment, member.Lower, member.ClearAlarm:
	case member.Freeze, member.Thaw:
		if !cmd.Old {
			return fmt.Errorf("%s is only for an old cluster", cmd.Verb)
		}
	case member.AddLearner:
		if cmd.Member.Host == "" {
			return fmt.Errorf("%s names no host", cmd.Verb)
		}
	case member.Promote, member.Remove, member.HandOver, member.Readdress:
		if cmd.Member.ID == "" {
			return fmt.Errorf("%s names no member", cmd.Verb)
		}
	default:
		return fmt.Errorf("this agent does not know the command %q", cmd.Verb)
	}
	return nil
}

func admitStart(r *member.Report, marks member.Marks, cmd member.Command) (bool, error) {
	joins := cmd.Verb == member.Join
	switch {
	case r.Disk.State == member.InUse && (!joins || r.Disk.Member == cmd.Member.ID):
		return false, nil
	case r.Disk.State != member.Empty:
		return false, member.NotNow("the disk of %s is not empty", r.Seat)
	case !joins && r.Staged.For == r.Incarnation && r.Staged.Error == "":
		return false, member.NotNow("%s has data staged for this incarnation, and does not found it empty", r.Seat)
	case joins && marks[cmd.Member.ID] > 0:
		return false, member.NotNow("member %s has run before, on a disk that is gone", cmd.Member.ID)
	}
	return true, nil
}

func admitSetAside(r *member.Report, cmd member.Command) error {
	switch r.Disk.State {
	case member.InUse, member.Damaged:
		if r.Serving() {
			return member.NotNow("%s is serving", r.Seat)
		}
		return nil
	case member.Foreign:
		return admitForeign(r, cmd)
	}
	return errUnread(r)
}

// admitForeign lets a command touch a foreign disk only if it names its incarnation as abandoned.
func admitForeign(r *member.Report, cmd member.Command) error {
	if cmd.Abandoned == "" || cmd.Abandoned == r.Incarnation || cmd.Abandoned != r.Disk.Incarnation {
		return member.NotNow("%s holds foreign data, which is never touched", r.Seat)
	}
	return nil
}

func errUnread(r *member.Report) error {
	return member.NotNow("the disk of %s has not been read", r.Seat)
}

func admitChange(r *member.Report, cmd member.Command) error {
	var voters []member.ID
	switch {
	case cmd.Old && r.Survey != nil && r.Survey.Status != nil:
		voters = r.Survey.Status.Members.Voters()
	case !cmd.Old && r.Serving():
		voters = r.Store.Members.Voters()
	default:
		return member.NotNow("%s is not in touch with a quorum", r.Seat)
	}
	switch {
	case cmd.Verb == member.HandOver && !slices.Contains(voters, cmd.Member.ID):
		return member.NotNow("member %s is not a voter", cmd.Member.ID)
	case cmd.Verb != member.HandOver && !slices.Equal(voters, cmd.Members.Voters()):
		return member.NotNow("the voters are now %v, not %v", voters, cmd.Members.Voters())
	}
	return nil
}
