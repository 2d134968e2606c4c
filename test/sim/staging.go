package sim

import (
	"errors"
	"slices"
	"time"

	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
)

// revisionBump is how far above all that was seen a new incarnation starts.
const revisionBump = 1000

var errNotBuilt = errors.New("the archiver does not have that job's snapshot")

// build is an agent's attempt at a Stage command.
type build struct {
	member.Command
	begun time.Time
}

// salvaging reports whether the store must stay stopped for its data to be read.
func (a *agent) salvaging() bool { return a.build != nil && a.build.Staging.Salvage != "" }

func (a *agent) stage(command member.Command) {
	a.unstage(nil)
	a.build, a.report.Staged = &build{command, a.w.now}, member.Staged{For: command.Staging.For, Job: command.Staging.Job}
	if a.salvaging() {
		a.stopStore()
	}
}

// unstage reports a reason as the attempt's error.
func (a *agent) unstage(reason error) {
	old := a.report.Staged
	a.build, a.volume.staged, a.volume.seeded, a.report.Staged = nil, nil, nil, member.Staged{}
	if reason != nil {
		a.report.Staged = member.Staged{For: old.For, Job: old.Job, Error: reason.Error(), Passing: errors.Is(reason, errNotBuilt)}
	}
}

func (a *agent) tendStaging() {
	switch b := a.build; {
	case disk.Overtaken(&a.report):
		a.unstage(errors.New("the salvaged member is in a quorum again"))
	case a.report.Staged.Ready && a.volume.staged == nil && a.running != nil:
		a.unstage(errors.New("the staged data has been deleted"))
	case b != nil && a.w.now.Sub(b.begun) >= jobTime && !a.w.held["staging"]:
		source, err := a.obtain(b.Staging)
		if err != nil {
			a.unstage(err)
			return
		}
		a.volume.staged, a.volume.seeded = new(disk.Stage(a.config, b.Command, source.last().revision)), a.seed(source, b.Staging)
		a.build, a.report.Staged = nil, a.volume.staged.Report()
	}
}

func (a *agent) obtain(staging member.Staging) (*replica, error) {
	r, data := a.w.archiver, a.volume.data
	switch {
	case a.volume.full, a.volume.cramped:
		return nil, errors.New("its volume has no room")
	case a.volume.unreadable:
		return nil, errors.New("input/output error")
	case staging.Old:
		return a.copyOld()
	case staging.Salvage != "" && (data == nil || data.damaged || data.cluster != string(staging.Salvage)):
		return nil, errors.New("the data changed while it was salvaged")
	case staging.Salvage != "":
		return data, nil
	case r == nil || r.built == nil || r.assignment.Job.ID != staging.Job || !a.w.selects(archiverName, r.pod) || a.volume.cutOff:
		return nil, errNotBuilt
	case a.series().Before(r.built.series):
		return nil, errors.New("the snapshot is of a newer series")
	}
	return r.built, nil
}

// seed makes the data of a cluster of one, which goes on from another's log.
func (a *agent) seed(source *replica, staging member.Staging) *replica {
	self, last := member.ID(a.config.Seat+"@"+string(staging.For)), source.last()
	first := entry{
		term: last.term, serial: a.w.next(), members: member.List{{ID: self, Host: a.config.Host, Started: true}},
		revision: max(last.revision, staging.Seen) + revisionBump, at: a.w.now,
	}
	return &replica{cluster: string(staging.For), member: self, log: append(slices.Clip(source.log), first), series: source.series, lineage: a.w.next()}
}

// judgeStaging follows a verdict. The failure of an attempt stands until the next command.
func (a *agent) judgeStaging(verdict disk.Verdict) {
	switch id := verdict.Disk.ID; {
	case a.build != nil && id != "" && id != a.build.Disk:
		a.unstage(errors.New("the disk has been replaced"))
	case a.build != nil:
		return
	case verdict.Unstage:
		a.volume.staged, a.volume.seeded = nil, nil
	}
	if a.report.Staged.Error == "" {
		a.report.Staged = verdict.Staged
	}
}

func (a *agent) install(command member.Command) {
	a.w.checkInstall(a)
	a.known, a.last = new(disk.Installed(a.config, command.Disk)), disk.Outcome{}
	a.volume.identity, a.volume.data = a.known, new(*a.volume.seeded)
	a.unstage(nil)
}
