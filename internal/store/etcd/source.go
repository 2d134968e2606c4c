package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/store"
)

var _ store.Source = (*process)(nil)

// Snapshot implements the method of store.Source.
func (p *process) Snapshot(ctx context.Context, w io.Writer) error {
	conn, err := p.caughtUp(ctx)
	if err != nil {
		return failure(ctx, "take a snapshot", err)
	}
	return fetchSnapshot(ctx, conn, w)
}

func fetchSnapshot(ctx context.Context, conn *grpc.ClientConn, w io.Writer) error {
	const what = "take a snapshot"
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := pb.NewMaintenanceClient(conn).Snapshot(ctx, &pb.SnapshotRequest{})
	if err != nil {
		return failure(ctx, what, err)
	}
	for {
		piece, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return failure(ctx, what, err)
		}
		if _, err := w.Write(piece.GetBlob()); err != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
}

// Unlogged implements the method of store.Source. etcd answers through its log, so
// each call adds an entry there, though no revision.
func (p *process) Unlogged(ctx context.Context) (string, error) {
	bounded, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	var auth *pb.AuthStatusResponse
	conn, err := p.caughtUp(bounded)
	if err == nil {
		auth, err = pb.NewAuthClient(conn).AuthStatus(bounded, &pb.AuthStatusRequest{})
	}
	if err != nil {
		return "", failure(ctx, "ask about users and roles", err)
	}
	// Turning authentication on is the one change that its revision does not count.
	return fmt.Sprintf("auth revision %d, enabled %t", auth.GetAuthRevision(), auth.GetEnabled()), nil
}

// caughtUp returns the connection once this member has applied all that a quorum had
// committed. etcd gives snapshots and watches from whatever it has, quorum or not.
func (p *process) caughtUp(ctx context.Context) (*grpc.ClientConn, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	conn, err := p.client.connect(ctx, quorumTime)
	if err == nil {
		_, err = listMembers(needingLeader(ctx), conn)
	}
	return conn, err
}

// failure is a verdict that tells the caller's own cancellation from etcd's.
func failure(ctx context.Context, what string, err error) error {
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%s: %w", what, ctx.Err())
	case lockedOut(err):
		return fmt.Errorf("%s: %s; authentication is on, and the agent has no login with the role root", what, stable(status.Convert(err).Message()))
	}
	return verdict(what, err)
}
