package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// changeTime bounds a change. etcd drops one that meets another or a change of
// leader, and never says so; asking again is quicker than its own time-out.
const changeTime = 3 * time.Second

// changer changes the member list through one etcd.
type changer struct{ client *client }

func (p changer) AddLearner(ctx context.Context, host string) error {
	if err := store.CheckHost(host); err != nil {
		return err
	}
	return p.change(ctx, "add a learner at "+host, func(ctx context.Context, cluster pb.ClusterClient, list member.List) error {
		if _, ok := list.ByHost(host); ok {
			return nil
		}
		_, err := cluster.MemberAdd(ctx, &pb.MemberAddRequest{PeerURLs: []string{p.client.driver.newcomerURL(host)}, IsLearner: true})
		return err
	})
}

func (p changer) Promote(ctx context.Context, id member.ID) error {
	number, err := parseID(id)
	if err != nil {
		return err
	}
	return p.change(ctx, "promote "+string(id), func(ctx context.Context, cluster pb.ClusterClient, list member.List) error {
		m, ok := list.ByID(id)
		switch {
		case !ok:
			return status.Error(codes.NotFound, "it is not a member")
		case !m.Learner:
			return nil
		}
		_, err := cluster.MemberPromote(ctx, &pb.MemberPromoteRequest{ID: number})
		return err
	})
}

func (p changer) Remove(ctx context.Context, id member.ID) error {
	number, err := parseID(id)
	if err != nil {
		return err
	}
	err = p.change(ctx, "remove "+string(id), func(ctx context.Context, cluster pb.ClusterClient, list member.List) error {
		if _, ok := list.ByID(id); !ok {
			return nil
		}
		_, err := cluster.MemberRemove(ctx, &pb.MemberRemoveRequest{ID: number})
		return err
	})
	if err != nil {
		return err
	}
	// etcd writes down that an entry is committed only along with the next one. A
	// last voter that is killed before then waits for the removed one's vote for
	// ever. Listing the alarms logs an entry and changes nothing.
	return p.call(ctx, "record the removal of "+string(id), func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := pb.NewMaintenanceClient(conn).Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_GET})
		return err
	})
}

// Readdress implements store.Readdresser.
func (p changer) Readdress(ctx context.Context, id member.ID) error {
	number, err := parseID(id)
	if err != nil {
		return err
	}
	return p.change(ctx, "readdress "+string(id), func(ctx context.Context, cluster pb.ClusterClient, list member.List) error {
		m, ok := list.ByID(id)
		if !ok || m.Address == "" {
			return nil
		}
		_, err := cluster.MemberUpdate(ctx, &pb.MemberUpdateRequest{ID: number, PeerURLs: []string{peerURL(m.Host)}})
		return err
	})
}

func (p changer) HandOver(ctx context.Context, to member.ID) error {
	number, err := parseID(to)
	if err != nil {
		return err
	}
	if !p.leads(ctx) {
		return nil
	}
	return p.call(ctx, "hand over to "+string(to), func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := pb.NewMaintenanceClient(conn).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: number})
		if err != nil && strings.HasSuffix(status.Convert(err).Message(), "not leader") {
			return nil
		}
		return err
	})
}

// leads errs towards yes, so that a failure to ask is reported by the next call.
func (p changer) leads(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, quorumTime)
	defer cancel()
	conn, err := p.client.connect(ctx, quorumTime)
	if err != nil {
		return !errors.Is(err, errNotServing)
	}
	own, err := pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
	return err != nil || own.GetLeader() == own.GetHeader().GetMemberId()
}

// change reads the current list first. etcd checks the cluster's health before it
// checks for a repeat, so its errors cannot tell that a change has been made.
func (p changer) change(ctx context.Context, what string, apply func(context.Context, pb.ClusterClient, member.List) error) error {
	return p.call(ctx, what, func(ctx context.Context, conn *grpc.ClientConn) error {
		quorum, cancel := context.WithTimeout(ctx, quorumTime)
		defer cancel()
		list, err := listMembers(quorum, conn)
		if err != nil {
			return err
		}
		return apply(ctx, pb.NewClusterClient(conn), list)
	})
}

func (p changer) call(ctx context.Context, what string, do func(context.Context, *grpc.ClientConn) error) error {
	ctx, cancel := context.WithTimeout(ctx, changeTime)
	defer cancel()
	conn, err := p.client.connect(ctx, quorumTime)
	if err == nil {
		err = do(ctx, conn)
	}
	return verdict(what, err)
}

// verdict words what etcd has answered, and marks it if asking again may help.
func verdict(what string, err error) error {
	switch {
	case err == nil:
		return nil
	case passing(err):
		return member.NotNow("%s: %s", what, stable(status.Convert(err).Message()))
	}
	return fmt.Errorf("%s: %s", what, stable(status.Convert(err).Message()))
}

// passing reports whether asking again may help. That includes losing a race to
// the very same change, which the next try finds made.
func passing(err error) bool {
	if errors.Is(err, errNotServing) || errors.Is(err, errEnded) || errors.Is(err, member.ErrNotNow) {
		return true
	}
	s := status.Convert(err)
	switch s.Code() {
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.FailedPrecondition, codes.NotFound, codes.ResourceExhausted:
		return true
	}
	// etcd gives these no code of their own.
	for _, words := range []string{"proposal dropped", "deadline exceeded", "canceled", "cancelled", "not supported for learner", "RST_STREAM"} {
		if strings.Contains(s.Message(), words) {
			return true
		}
	}
	return false
}
