package etcd

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/golang-jwt/jwt/v5"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// The agent signs its own token for root, with the key that etcd checks tokens against.
// That needs no password and no quorum, works in every mode of TLS, and survives whatever
// is done to the users, a restore included: etcd keeps root while it demands logins.

const (
	tokenFlag = "auth-token"
	rootUser  = "root"
	// lastAuthRevision keeps a token good, for all but reads, through changes to users. It is exact as a number in JSON.
	lastAuthRevision = 1 << 53
)

var _ store.Loader = (*driver)(nil)

// LoadsOnce implements store.Loader.
func (d *driver) LoadsOnce() []string {
	if d.ownTokens {
		return []string{member.AcceptPlainFile, member.TokenKeyFile}
	}
	return []string{member.AcceptPlainFile}
}

// login is the agent's credentials for calls. Without a key, only its certificate can count as one.
type login struct {
	key atomic.Pointer[[]byte]
	// revision is that of the users, as last heard. A read is refused with a token for any other.
	revision atomic.Uint64
}

// logIn takes the key for the next run of etcd, and returns the flags under which that does too.
func (d *driver) logIn() (flags []string, err error) {
	d.login.key.Store(nil)
	path := filepath.Join(d.TLSDir, member.TokenKeyFile)
	key, err := os.ReadFile(path)
	if !d.ownTokens || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	d.login.key.Store(&key)
	return []string{"--" + tokenFlag + "=jwt,sign-method=HS256,priv-key=" + path}, nil
}

func (l *login) sign(ctx context.Context, revision uint64) context.Context {
	key := l.key.Load()
	if key == nil {
		return ctx
	}
	// With bytes for a key it cannot fail.
	token, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, jwt.MapClaims{"username": rootUser, "revision": revision}).SignedString(*key)
	return metadata.AppendToOutgoingContext(ctx, "token", token)
}

func (l *login) stream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return open(l.sign(ctx, lastAuthRevision), desc, conn, method, options...)
}

func (l *login) call(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if !strings.HasPrefix(method, "/etcdserverpb.KV/") {
		return invoke(l.sign(ctx, lastAuthRevision), method, request, reply, conn, options...)
	}
	err := invoke(l.sign(ctx, max(l.revision.Load(), 1)), method, request, reply, conn, options...)
	if !strings.Contains(status.Convert(err).Message(), "revision of auth store is old") {
		return err
	}
	users, err := pb.NewAuthClient(conn).AuthStatus(ctx, &pb.AuthStatusRequest{})
	if err != nil {
		return err
	}
	l.revision.Store(users.GetAuthRevision())
	return invoke(l.sign(ctx, users.GetAuthRevision()), method, request, reply, conn, options...)
}
