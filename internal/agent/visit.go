package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

const (
	surveyPeriod = 500 * time.Millisecond
	checkPeriod  = 2 * time.Second
	// greetPeriod is for a pod that has passed. Each greeting leaves a failed handshake in its log.
	greetPeriod = time.Minute
)

// visiting is an agent's dealings with the old cluster, for one edition of its files.
type visiting struct {
	store.Visit
	old     member.OldCluster
	edition string
	// cleared is when each pod's clients were last found safe. Only the checks use it.
	cleared []time.Time

	mu sync.Mutex
	// looked is when the look on the board began.
	looked   time.Time
	findings *member.Findings
}

// visit returns nil unless a takeover is under way.
func (o Options) visit(own func() store.Process) (*visiting, error) {
	edition := member.ReadEdition(o.TLSDir)
	old, err := member.ReadOldCluster(o.TLSDir)
	if old == nil || err != nil {
		return nil, err
	}
	driver, err := o.NewStore(o.forDriver())
	if err != nil {
		return nil, err
	}
	visitor, ok := driver.(store.Visitor)
	if !ok {
		return nil, fmt.Errorf("%s cannot be taken over", o.Config.Store)
	}
	return &visiting{Visit: visitor.Visit(*old, own), old: *old, edition: edition, cleared: make([]time.Time, len(old.Hosts))}, nil
}

func (a *agent) ownStore() store.Process {
	if r := a.running.Load(); r != nil {
		return r.Process
	}
	return nil
}

// keepSurveying returns when ctx ends.
func (a *agent) keepSurveying(ctx context.Context) {
	defer a.endVisit()
	var checked time.Time
	for ; ctx.Err() == nil; sleep(ctx.Done(), surveyPeriod) {
		v := a.visiting.Load()
		if v == nil || v.edition != member.ReadEdition(a.TLSDir) {
			a.endVisit()
			// An error is that of the files or the settings, which the supervisor reports.
			if v, _ = a.visit(a.ownStore); v == nil {
				continue
			}
			a.visiting.Store(v)
			checked = time.Time{}
		}
		if seen := a.survey(ctx, v); v.old.Check && time.Since(checked) >= checkPeriod {
			findings := a.check(ctx, v, seen)
			v.mu.Lock()
			v.findings, checked = findings, time.Now()
			v.mu.Unlock()
			a.survey(ctx, v)
		}
	}
}

func (a *agent) endVisit() {
	if v := a.visiting.Swap(nil); v != nil {
		v.Close()
		a.board.update(func(r *member.Report) { r.Survey = nil })
	}
}

// survey looks at the old cluster, and publishes what it sees unless a later look was quicker.
func (a *agent) survey(ctx context.Context, v *visiting) member.Survey {
	began := time.Now()
	seen := v.Look(ctx)
	v.mu.Lock()
	defer v.mu.Unlock()
	if seen.Findings, seen.Edition = v.findings, v.edition; began.After(v.looked) && ctx.Err() == nil {
		v.looked = began
		a.board.update(func(r *member.Report) {
			if a.visiting.Load() == v {
				r.Survey = &seen
			}
		})
	}
	return seen
}

// check returns nil while a pod is unwell for a cause that the survey tells better.
func (a *agent) check(ctx context.Context, v *visiting, seen member.Survey) *member.Findings {
	for i, pod := range seen.Pods {
		if time.Since(v.cleared[i]) < greetPeriod {
			continue
		}
		switch obstacle, err := a.forDriver().CheckClients(ctx, v.old, i); {
		case obstacle != "":
			return &member.Findings{Obstacle: obstacle}
		case err == nil:
			v.cleared[i] = time.Now()
		case pod.Problem == "":
			return &member.Findings{Obstacle: fmt.Sprintf("%s does not show how its clients are secured (%s); it is asked again", v.old.Hosts[i], store.Cause(err))}
		}
	}
	if seen.Status == nil || slices.ContainsFunc(seen.Pods, func(p member.OldPod) bool { return p.Problem != "" }) {
		return nil
	}
	return new(v.Check(ctx, seen))
}

// copyOld is a build's way to a snapshot of the old cluster.
func (b *build) copyOld(ctx context.Context, path string) (member.Revision, error) {
	v, err := b.visit(func() store.Process { return nil })
	if err == nil && v == nil {
		err = member.NotNow("%s has not been told where the old cluster is", b.Config.Seat)
	}
	var revision member.Revision
	if err == nil {
		defer v.Close()
		revision, err = v.Copy(ctx, path)
	}
	if errors.Is(err, member.ErrNotNow) {
		err = passingError{err}
	}
	return revision, err
}
