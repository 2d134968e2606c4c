package etcd

import (
	"context"
	"fmt"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/member"
)

// etcd has three versions. Each member has its binary's. The leader sets the
// cluster's to the oldest of those, or to a downgrade's target, but only while
// every member answers it. Each member then brings its storage's into line.

// oldest is the first series that the driver runs. It has no storage version, no
// feature gates and no --max-learners.
const oldest member.Series = "3.5"

// isOldest takes a version that is not stated for a recent one.
func isOldest(version string) bool {
	return member.SeriesOf(strings.TrimPrefix(version, "v")) == oldest
}

// previous returns the series before s, which is as far back as etcd goes at once.
func previous(s member.Series) member.Series {
	v := member.ParseVersion(string(s))
	v[1]--
	return member.SeriesOf(v.String())
}

// stage is one member's versions. Any but the server's may be unknown.
type stage struct {
	Server  string `json:"etcdserver"`
	Cluster string `json:"etcdcluster"`
	Storage string `json:"storage"`
}

// floor claims an older series than the server's only on the word of both others.
func (v stage) floor() member.Series {
	if isOldest(v.Server) {
		return ""
	}
	own := member.SeriesOf(v.Server)
	if below := previous(own); member.SeriesOf(v.Cluster) == below && member.SeriesOf(v.Storage) == below {
		return below
	}
	return own
}

// learnerLimit is 1 while any member runs 3.5 or is about to. Each member applies
// its own limit, so a second learner would split the list.
func (p *process) learnerLimit(v stage, lowered member.Series) int {
	if isOldest(p.driver.Version) || lowered == oldest || !oldest.Before(member.SeriesOf(v.Storage)) {
		return 1
	}
	return maxLearners
}

func (p *process) ownStage(ctx context.Context) (stage, error) {
	var v stage
	_, err := p.peers.get(ctx, p.driver.Host, p.driver.localPeer(), "/version", &v)
	return v, err
}

// downgrading asks a quorum whether a downgrade is enabled. It needs no login.
func (p *process) downgrading(ctx context.Context) (enabled bool, err error) {
	_, err = p.peers.get(ctx, p.driver.Host, p.driver.localPeer(), "/downgrade/enabled", &enabled)
	return enabled, err
}

// addVersions completes a status. What it cannot find out stays on the side that
// lets no older series in.
func (p *process) addVersions(ctx context.Context, s *member.Status, own *pb.StatusResponse) {
	v := stage{Server: own.GetVersion(), Storage: own.GetStorageVersion()}
	if !isOldest(v.Server) && member.SeriesOf(v.Storage) != member.SeriesOf(v.Server) {
		// Only now can the cluster's version make a difference.
		asked, _ := p.ownStage(ctx)
		v.Cluster = asked.Cluster
	}
	switch {
	case !s.InQuorum:
		// The others may have called it off.
	case isOldest(v.Server):
		// Its status does not say, and it would not be running under another target.
		if enabled, _ := p.downgrading(ctx); enabled {
			s.Lowered = oldest
		}
	case own.GetDowngradeInfo().GetEnabled():
		s.Lowered = member.SeriesOf(own.GetDowngradeInfo().GetTargetVersion())
	}
	s.Floor, s.MaxLearners = v.floor(), p.learnerLimit(v, s.Lowered)
}

// Lower implements store.Lowerer.
func (p *process) Lower(ctx context.Context, to member.Series) error {
	if to == "" {
		return p.call(ctx, "call off the downgrade", p.cancelDowngrade)
	}
	// etcd 3.5 would accept 3.4, and then end every member for not being that.
	if member.SeriesOf(string(to)) != to || to.Before(oldest) {
		return fmt.Errorf("%q is not a series of etcd from %s on", to, oldest)
	}
	return p.call(ctx, "enable a downgrade to "+string(to), func(ctx context.Context, conn *grpc.ClientConn) error {
		return p.enableDowngrade(ctx, conn, to)
	})
}

func (p *process) enableDowngrade(ctx context.Context, conn *grpc.ClientConn, to member.Series) error {
	// The read comes first, so that what follows is current.
	if _, err := listMembers(ctx, conn); err != nil {
		return err
	}
	maintenance := pb.NewMaintenanceClient(conn)
	own, err := maintenance.Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return err
	}
	runs, info := member.SeriesOf(own.GetVersion()), own.GetDowngradeInfo()
	switch {
	case !to.Before(runs):
		// The cluster's version is never above that of a member which runs.
		return nil
	case to != previous(runs):
		return fmt.Errorf("etcd %s goes back one series at a time, so go through %s", own.GetVersion(), previous(runs))
	case info.GetEnabled() && member.SeriesOf(info.GetTargetVersion()) == to:
		return nil
	}
	// etcd validates the request before it enables anything.
	_, err = maintenance.Downgrade(ctx, &pb.DowngradeRequest{Action: pb.DowngradeRequest_ENABLE, Version: string(to)})
	if err != nil && strings.Contains(status.Convert(err).Message(), "invalid downgrade target") {
		return member.NotNow("the cluster's version has not reached %s", runs)
	}
	return err
}

// cancelDowngrade goes by what it finds afterwards. From 3.6 on etcd reports success
// whatever came of the request, and 3.5 fails if there was nothing to call off.
func (p *process) cancelDowngrade(ctx context.Context, conn *grpc.ClientConn) error {
	if enabled, err := p.downgrading(ctx); err == nil && !enabled {
		return nil
	}
	_, refusal := pb.NewMaintenanceClient(conn).Downgrade(ctx, &pb.DowngradeRequest{Action: pb.DowngradeRequest_CANCEL})
	switch enabled, err := p.downgrading(ctx); {
	case err == nil && !enabled:
		return nil
	case refusal != nil:
		return refusal
	}
	return member.NotNow("no quorum has confirmed it")
}
