package etcd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/etcd/snapshot"
)

// An old cluster is frozen by the alarm CORRUPT, under which etcd applies no write, deletion or end of
// a lease. It lasts through restarts. freezer, which spells "quorate", tells it from one that etcd has raised.
const freezer = 0x71756f72617465

var _ store.Visitor = (*driver)(nil)

// visit speaks to the pods of an old cluster.
type visit struct {
	driver *driver
	old    member.OldCluster
	pods   []changer
	// leader is the pod that last said that it led.
	leader   atomic.Int32
	compared atomic.Pointer[comparison]
}

// Visit implements store.Visitor.
func (d *driver) Visit(old member.OldCluster, _ func() store.Process) store.Visit {
	v := &visit{driver: d, old: old}
	for _, host := range old.Hosts {
		g := &guest{driver: d, address: hostPort(host, old.ClientPort)}
		v.pods = append(v.pods, changer{&client{driver: d, dial: g.dial}})
	}
	return v
}

func (v *visit) Close() {
	for _, pod := range v.pods {
		pod.client.close()
	}
}

func (v *visit) Look(ctx context.Context) member.Survey {
	ctx, cancel := context.WithTimeout(ctx, quorumTime)
	defer cancel()
	var frozen atomic.Bool
	survey := store.Survey(v.old.Hosts, func(i int) (member.OldPod, *member.Status) {
		own, err := v.pods[i].status(ctx)
		if err != nil {
			return member.OldPod{Problem: trouble(err)}, nil
		}
		frozen.CompareAndSwap(false, isFrozen(own))
		s := translate(own)
		pod := member.OldPod{Member: s.Member, Version: s.Version, Problem: "it is not in touch with a quorum"}
		conn, err := v.pods[i].client.connect(ctx, quorumTime)
		if err == nil && s.Leader != "" && !s.Learner {
			s.Members, err = listMembers(ctx, conn)
		}
		if err != nil || s.Members == nil {
			return pod, nil
		}
		if s.InQuorum, pod.Problem = true, ""; s.Leader == s.Member {
			v.leader.Store(int32(i)) //nolint:gosec // there are few
		}
		return pod, &s
	})
	survey.Freezes, survey.Frozen = true, frozen.Load()
	return survey
}

func (p changer) status(ctx context.Context) (*pb.StatusResponse, error) {
	conn, err := p.client.connect(ctx, quorumTime)
	if err != nil {
		return nil, err
	}
	return pb.NewMaintenanceClient(conn).Status(ctx, &pb.StatusRequest{})
}

func isFrozen(own *pb.StatusResponse) bool {
	return slices.ContainsFunc(own.GetErrors(), func(complaint string) bool { return strings.Contains(complaint, fmt.Sprint(uint64(freezer))) })
}

// trouble words why a pod does not answer, with nothing in it that changes from one attempt to the next.
func trouble(err error) string {
	message := status.Convert(err).Message()
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(message, w) })
	}
	switch {
	case lockedOut(err):
		return needsLogin
	case says("invalid user ID or password"):
		return "it refuses the password in spec.etcd.rootPasswordSecret"
	case says("remote error: tls"):
		return "it refuses Quorate's certificate; name its clients' CA in spec.tls.caSecret, or a client's certificate in spec.tls.clientSecret"
	case says("no such host"):
		return "its name does not resolve"
	case says("connection refused"):
		return "connection refused"
	case errors.Is(err, errNotServing), passing(err):
		return "it does not answer"
	}
	return stable(message)
}

const needsLogin = "it demands a login with the role root; put root's password in spec.etcd.rootPasswordSecret"

func (v *visit) lead() changer { return v.pods[v.leader.Load()] }

func (v *visit) AddLearner(ctx context.Context, host string) error {
	return v.lead().AddLearner(ctx, host)
}
func (v *visit) Promote(ctx context.Context, id member.ID) error  { return v.lead().Promote(ctx, id) }
func (v *visit) Remove(ctx context.Context, id member.ID) error   { return v.lead().Remove(ctx, id) }
func (v *visit) HandOver(ctx context.Context, to member.ID) error { return v.lead().HandOver(ctx, to) }

func (v *visit) Freeze(ctx context.Context, frozen bool) error {
	request := &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: freezer, Alarm: pb.AlarmType_CORRUPT}
	if frozen {
		request.Action = pb.AlarmRequest_ACTIVATE
	}
	return v.lead().call(ctx, "set the old cluster's alarm", func(ctx context.Context, conn *grpc.ClientConn) error {
		_, err := pb.NewMaintenanceClient(conn).Alarm(ctx, request)
		return err
	})
}

// Copy takes the snapshot of any pod that has applied the alarm, and so every write that there will be.
func (v *visit) Copy(ctx context.Context, path string) (member.Revision, error) {
	for _, pod := range v.pods {
		if own, err := pod.status(ctx); err != nil || !isFrozen(own) {
			continue
		}
		conn, err := pod.client.connect(ctx, quorumTime)
		if err != nil {
			continue
		}
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o660)
		if err != nil {
			return 0, err
		}
		if err := errors.Join(fetchSnapshot(ctx, conn, file), file.Close()); err != nil {
			return 0, err
		}
		return snapshot.Files{}.Verify(ctx, path)
	}
	return 0, member.NotNow("no pod of the old cluster says that it is frozen")
}
