package disk

import (
	"cmp"
	"errors"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// Staged vouches for staged data that is whole, and ties it to one disk in one seat.
type Staged struct {
	member.Staging
	Cluster  string          `json:"cluster"`
	Seat     string          `json:"seat"`
	Disk     member.DiskID   `json:"disk"`
	Revision member.Revision `json:"revision"`
	// Logged and LoggedTerm are those of the last entry of the log that was salvaged, if one was.
	Logged     member.Position `json:"logged,omitempty"`
	LoggedTerm uint64          `json:"loggedTerm,omitempty"`
}

// Stage returns what is to be noted once a Stage command has built its data.
func Stage(config member.Config, cmd member.Command, revision member.Revision) Staged {
	return Staged{Staging: cmd.Staging, Cluster: config.Cluster, Seat: config.Seat, Disk: cmd.Disk, Revision: revision}
}

// Report says that the data is ready.
func (s Staged) Report() member.Staged {
	return member.Staged{For: s.For, Job: s.Job, Ready: true, Revision: s.Revision}
}

// Installed returns the identity that must be on a disk before staged data is moved into place.
func Installed(config member.Config, id member.DiskID) Identity { return Blank(config, id).Claim("") }

// Overtaken reports whether the store of a salvage is in a quorum again, and so
// may acknowledge writes that the staged data lacks.
func Overtaken(r *member.Report) bool {
	return r.Staged.For != "" && r.Staged.Job == "" && r.Staged.Error == "" && r.Store != nil && r.Store.InQuorum
}

func (s *Staged) on(config member.Config, id member.DiskID) bool {
	return s != nil && id != "" && s.Disk == id && s.Cluster == config.Cluster && s.Seat == config.Seat
}

// outgrownBy reports whether a salvaged member has logged more since. It has then had a
// leader, and may have acknowledged writes, although no agent saw it in a quorum.
// A later leader may have left the log shorter than it was.
func (s *Staged) outgrownBy(d member.Disk, log store.Data) bool {
	return s.Logged > 0 && d.Incarnation == s.Salvage && cmp.Or(cmp.Compare(log.Term, s.LoggedTerm), cmp.Compare(log.Position, s.Logged)) > 0
}

// judgeStaged keeps staged data until the disk is another, holds a member of the
// incarnation that it was to found, or has outgrown it.
func judgeStaged(f Facts, id *Identity, v Verdict) (staged member.Staged, unstage bool) {
	if f.Staged == nil {
		return staged, false
	}
	if f.Staged.on(f.Config, v.Disk.ID) && f.Staged.outgrownBy(v.Disk, f.Data) {
		return staged, true
	}
	seated := v.Disk.State == member.InUse || v.Disk.State == member.Damaged
	if f.Staged.on(f.Config, v.Disk.ID) && (!seated || f.Staged.For != f.Config.Incarnation) {
		return f.Staged.Report(), false
	}
	// Of foreign disks, only one of this cluster's can have been staged on.
	ourLeftovers := v.Disk.State == member.Foreign && v.Disk.Incarnation != "" && id.Cluster == f.Config.Cluster && *f.Staged == Staged{}
	return staged, v.Identity != nil || ourLeftovers
}

func wellFormedStaging(s member.Staging) error {
	switch {
	case s.For == "":
		return errors.New("the staging names no incarnation to found")
	case s.Old && s.Job+string(s.Salvage) != "":
		return errors.New("the staging names another source beside the old cluster")
	case !s.Old && (s.Job == "") == (s.Salvage == ""):
		return errors.New("the staging must name either a job or an incarnation to salvage")
	case s.Job != "" && s.Archiver == "":
		return errors.New("the staging names no archiver")
	case s.For == s.Salvage:
		return errors.New("an incarnation cannot be founded on its own data")
	}
	return nil
}

func admitStage(r *member.Report, cmd member.Command) (bool, error) {
	want := cmd.Staging
	switch r.Disk.State {
	case member.Empty:
	case member.InUse, member.Damaged:
		if want.For == r.Incarnation {
			return false, member.NotNow("%s holds a member of incarnation %s already", r.Seat, want.For)
		}
	case member.Foreign:
		if err := admitForeign(r, cmd); err != nil {
			return false, err
		}
	default:
		return false, errUnread(r)
	}
	switch {
	case r.Staged.For == want.For && r.Staged.Job == want.Job && r.Staged.Error == "":
		return false, nil
	case want.Salvage == "":
	case r.Disk.Incarnation != want.Salvage:
		return false, member.NotNow("%s holds no data of incarnation %s", r.Seat, want.Salvage)
	case r.Disk.State == member.Damaged:
		return false, member.NotNow("the data of %s is damaged, and is never salvaged: %s", r.Seat, r.Disk.Detail)
	case r.Serving():
		return false, member.NotNow("%s is serving", r.Seat)
	}
	return true, nil
}

func admitInstall(r *member.Report, cmd member.Command) (bool, error) {
	switch r.Disk.State {
	case member.InUse:
		return false, nil
	case member.Empty:
	case member.Damaged:
		return false, member.NotNow("%s holds a member of incarnation %s already", r.Seat, r.Incarnation)
	case member.Foreign:
		if err := admitForeign(r, cmd); err != nil {
			return false, err
		}
	default:
		return false, errUnread(r)
	}
	if !r.Staged.Ready || r.Staged.For != r.Incarnation {
		return false, member.NotNow("%s has no data staged for incarnation %s", r.Seat, r.Incarnation)
	}
	return true, nil
}
