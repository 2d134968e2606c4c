package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/etcd/datadir"
)

const (
	// handshakeTime is how long a poll waits to be served before it settles for
	// what the peer port says.
	handshakeTime = 50 * time.Millisecond
	// answerTime is how long etcd may take over a question that needs no quorum.
	answerTime = 3 * time.Second
	// quorumTime is how long a quorum may take to answer.
	quorumTime = 800 * time.Millisecond
)

func (p *process) Status(ctx context.Context) (member.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	var s member.Status
	conn, err := p.client.connect(ctx, handshakeTime)
	if errors.Is(err, errNotServing) {
		s, err = p.statusBeforeServing(ctx)
	} else if err == nil {
		if s, err = p.statusWhileServing(ctx, conn); lockedOut(err) {
			s, err = p.statusWhenLockedOut(ctx)
			s.LockedOut = p.driver.lockOut()
		}
	}
	p.inQuorum.Store(s.InQuorum)
	if err != nil {
		return member.Status{}, fmt.Errorf("etcd does not answer: %s", stable(status.Convert(err).Message()))
	}
	if password := p.password.Load(); password != nil {
		s.Password = *password
	}
	p.answered.Store(true)
	p.files.Settle()
	if !s.InQuorum && (s.Position > 0 || s.Revision > 0) {
		// A follower logs a write before it is acknowledged, and applies it only after.
		// A log that cannot be read has no known end, but one that is slow is waited for.
		index, term, err := p.log.End(ctx)
		if err != nil && errors.Is(err, ctx.Err()) {
			return member.Status{}, errors.New("etcd has no quorum, and its log is still being read")
		}
		s.Logged, s.LoggedTerm = member.Position(index), term
	}
	return s, nil
}

func (p *process) ownRoster(ctx context.Context) (roster, error) {
	return p.peers.roster(ctx, p.driver.Host, p.driver.localPeer())
}

func (p *process) statusWhileServing(ctx context.Context, conn *grpc.ClientConn) (member.Status, error) {
	quorum, cancel := context.WithTimeout(ctx, quorumTime)
	defer cancel()
	for {
		counted := p.counted.Load() // before the figures that it vouches for
		own, err := pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
		if err != nil {
			return member.Status{}, err
		}
		s := translate(own)
		s.Space = member.Space{Quota: p.driver.quota, InUse: own.GetDbSizeInUse(), Compacting: s.Alarm == member.NoSpace && !counted}
		if s.Leader != "" && !s.Learner {
			if list, err := listMembers(quorum, conn); err == nil {
				// etcd shows a commit index before it has logged that far. But it
				// takes raft's output in batches, and syncs each before it looks at
				// the next. The answer to this read came in a later batch.
				s.Durable = member.Position(own.GetRaftIndex())
				s.InQuorum, s.Members, s.Position = true, list, max(s.Position, s.Durable)
				p.addVersions(ctx, &s, own)
				select {
				case p.served <- s:
				default:
				}
				return s, nil
			}
		}
		// A change of leader fails the reads in flight, and is no reason to leave
		// the Service.
		if !p.inQuorum.Load() || !sleep(quorum, pause) {
			r, _ := p.ownRoster(ctx) // the list may be empty without a quorum
			s.Members = r.members
			p.addVersions(ctx, &s, own)
			return s, nil
		}
	}
}

// listMembers is a linearizable read, and unlike a read of a key it needs no role.
func listMembers(ctx context.Context, conn *grpc.ClientConn) (member.List, error) {
	response, err := pb.NewClusterClient(conn).MemberList(ctx, &pb.MemberListRequest{Linearizable: true})
	if err != nil {
		return nil, err
	}
	var list member.List
	for _, m := range response.GetMembers() {
		list = append(list, newMember(m.GetID(), m.GetPeerURLs(), m.GetClientURLs(), m.GetIsLearner()))
	}
	sortByID(list)
	return list, nil
}

func translate(own *pb.StatusResponse) member.Status {
	alarm, readOnly := alarmIn(own.GetErrors())
	return member.Status{
		Member:    datadir.ID(own.GetHeader().GetMemberId()),
		ClusterID: string(datadir.ID(own.GetHeader().GetClusterId())),
		Version:   own.GetVersion(),
		Leader:    datadir.ID(own.GetLeader()),
		Learner:   own.GetIsLearner(),
		ReadOnly:  readOnly,
		Alarm:     alarm,
		Position:  member.Position(own.GetRaftAppliedIndex()),
		Revision:  member.Revision(own.GetHeader().GetRevision()),
		Size:      own.GetDbSize(),
	}
}

func alarmIn(complaints []string) (alarm member.Alarm, readOnly string) {
	raised := func(alarm pb.AlarmType) bool {
		return slices.ContainsFunc(complaints, func(c string) bool { return strings.Contains(c, alarm.String()) })
	}
	switch {
	case raised(pb.AlarmType_CORRUPT):
		return member.Corrupt, "etcd has found that its members' data differ (alarm CORRUPT)"
	case raised(pb.AlarmType_NOSPACE):
		return member.NoSpace, "etcd's database has reached its quota (alarm NOSPACE)"
	}
	return "", ""
}
