package etcd

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/sync/singleflight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/member"
)

// guest dials one pod of an old cluster. That has its own key for tokens, so it takes root's password.
type guest struct {
	driver  *driver
	address string

	logins singleflight.Group
	token  atomic.Pointer[string]
}

func (g *guest) dial() (*grpc.ClientConn, error) {
	security := insecure.NewCredentials()
	if g.driver.ClientTLS != member.Disabled {
		security = credentials.NewTLS(g.driver.VisitorTLS())
	}
	return grpc.NewClient("passthrough:///"+g.address,
		grpc.WithTransportCredentials(security), grpc.WithUnaryInterceptor(g.call), grpc.WithStreamInterceptor(g.stream), grpc.WithNoProxy())
}

// sign logs in if there is a password and no token. A cluster that demands no login gets none.
func (g *guest) sign(ctx context.Context, conn *grpc.ClientConn) (context.Context, error) {
	if g.token.Load() == nil && g.driver.Has(member.RootPasswordFile) {
		// Hashing the password may take longer than a look does, and the next look then has the token.
		select {
		case done := <-g.logins.DoChan("", func() (any, error) { return nil, g.logIn(context.WithoutCancel(ctx), conn) }):
			if done.Err != nil {
				return ctx, done.Err
			}
		case <-ctx.Done():
			return ctx, status.FromContextError(ctx.Err()).Err()
		}
	}
	if token := g.token.Load(); token != nil {
		return metadata.AppendToOutgoingContext(ctx, "token", *token), nil
	}
	return ctx, nil
}

func (g *guest) logIn(ctx context.Context, conn *grpc.ClientConn) error {
	password, err := os.ReadFile(filepath.Join(g.driver.TLSDir, member.RootPasswordFile))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, changeTime)
	defer cancel()
	login, err := pb.NewAuthClient(conn).Authenticate(ctx, &pb.AuthenticateRequest{Name: rootUser, Password: string(password)})
	if err == nil {
		g.token.Store(new(login.GetToken()))
	} else if !strings.Contains(status.Convert(err).Message(), "not enabled") {
		return err
	}
	return nil
}

func (g *guest) call(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if method == pb.Auth_Authenticate_FullMethodName {
		return invoke(ctx, method, request, reply, conn, options...)
	}
	for again := false; ; again = true {
		signed, err := g.sign(ctx, conn)
		if err == nil {
			err = invoke(signed, method, request, reply, conn, options...)
		}
		message := status.Convert(err).Message()
		if again || !strings.Contains(message, "invalid auth token") && !strings.Contains(message, "revision of auth store is old") {
			return err
		}
		g.token.Store(nil)
	}
}

// stream takes a new token, since it gets no second try.
func (g *guest) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	g.token.Store(nil)
	signed, err := g.sign(ctx, conn)
	if err != nil {
		return nil, err
	}
	return open(signed, desc, conn, method, options...)
}
