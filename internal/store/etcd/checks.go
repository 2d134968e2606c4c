package etcd

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// copiedOnly is the one series before the oldest from which data can be taken.
const copiedOnly member.Series = "3.4"

func (v *visit) Check(ctx context.Context, seen member.Survey) (f member.Findings) {
	for _, pod := range seen.Pods {
		switch runs, wanted := member.SeriesOf(pod.Version), member.SeriesOf(v.driver.Version); {
		case runs == copiedOnly && wanted == oldest:
			f.Unjoinable = "it runs etcd " + pod.Version
		case runs.Before(copiedOnly):
			f.Obstacle = fmt.Sprintf("it runs etcd %s; upgrade it to %s or later first", pod.Version, copiedOnly)
		case runs == copiedOnly:
			f.Obstacle = fmt.Sprintf("it runs etcd %s; set spec.version to a release of %s, and upgrade afterwards", pod.Version, oldest)
		case runs != wanted:
			f.Obstacle = fmt.Sprintf("it runs etcd %s; set spec.version to a release of %s, and change that afterwards", pod.Version, runs)
		}
	}
	switch s := seen.Status; {
	case f.Obstacle != "":
	case s.ReadOnly != "" && !seen.Frozen:
		f.Obstacle = s.ReadOnly + "; clear that first"
	case s.Size >= v.driver.quota:
		f.Obstacle = fmt.Sprintf("its database has %s; raise spec.etcd.quota above that", member.Spell(uint64(s.Size))) //nolint:gosec // it is a size
	default:
		f.Obstacle = v.checkLogin(ctx)
	}
	if f == (member.Findings{}) {
		f = v.checkPeers(ctx, seen.Status.Members)
	}
	if f.Obstacle == "" && len(v.pods) > 1 {
		f.Obstacle = v.checkData(ctx)
	}
	return f
}

// comparison is the last that was made of the old pods' data.
type comparison struct {
	at       time.Time
	obstacle string
}

// checkData compares the pods, since the new members all copy one of them. It reads every key, so a verdict is kept.
func (v *visit) checkData(ctx context.Context) (obstacle string) {
	if last := v.compared.Load(); last != nil && (last.obstacle == "" || time.Since(last.at) < time.Minute) {
		return last.obstacle
	}
	var first member.Fingerprint
	for i, pod := range v.pods {
		var sum member.Fingerprint
		conn, err := pod.client.connect(ctx, quorumTime)
		if err == nil {
			_, err = pb.NewKVClient(conn).Range(ctx, &pb.RangeRequest{Key: edge}) // it has then caught up
		}
		if err == nil {
			sum, err = fingerprint(ctx, conn, first.Revision)
		}
		if err != nil {
			return fmt.Sprintf("the data of %s cannot be compared with the others' (%s)", v.old.Hosts[i], trouble(err))
		}
		if first = cmp.Or(first, sum); sum != first {
			obstacle = fmt.Sprintf("%s and %s hold different data; rebuild the one that is wrong", v.old.Hosts[0], v.old.Hosts[i])
			break
		}
	}
	v.compared.Store(&comparison{time.Now(), obstacle})
	return obstacle
}

func (v *visit) checkLogin(ctx context.Context) (obstacle string) {
	err := v.lead().call(ctx, "list the users", func(ctx context.Context, conn *grpc.ClientConn) error {
		auth := pb.NewAuthClient(conn)
		if _, err := auth.UserList(ctx, &pb.AuthUserListRequest{}); lockedOut(err) {
			obstacle = needsLogin
			return nil
		} else if err != nil || !v.driver.Has(member.RootPasswordFile) {
			return err
		}
		_, refusal := auth.Authenticate(ctx, &pb.AuthenticateRequest{})
		if strings.Contains(status.Convert(refusal).Message(), "not enabled") {
			obstacle = "it demands no logins, so spec.etcd.rootPasswordSecret would lock its clients out; set that after the takeover"
		}
		return nil
	})
	if err != nil {
		return err.Error()
	}
	return obstacle
}

// checkPeers dials each member as a new one would.
func (v *visit) checkPeers(ctx context.Context, members member.List) (f member.Findings) {
	peers := v.driver.newPeers()
	defer peers.close()
	for _, m := range members {
		url := urlsOf(m)[0]
		switch secure := strings.HasPrefix(url, "https:"); {
		case m.Host == "localhost" || net.ParseIP(m.Host).IsUnspecified() || net.ParseIP(m.Host).IsLoopback() && v.driver.ListenIP == "":
			return member.Findings{Unjoinable: fmt.Sprintf("member %s is listed at %s, where no other pod can reach it", m.ID, url)}
		case secure && !v.old.PeerCA:
			return member.Findings{Unjoinable: "its peers use TLS, and spec.bootstrap.fromCluster.peerCASecret does not give their CA with its key"}
		case !secure && v.old.PeerCA:
			return member.Findings{Obstacle: url + " speaks plain text; remove spec.bootstrap.fromCluster.peerCASecret"}
		}
		if _, err := peers.roster(ctx, m.Host, url); err != nil {
			return member.Findings{Obstacle: store.PeerObstacle(url, err, v.old)}
		}
	}
	return f
}
