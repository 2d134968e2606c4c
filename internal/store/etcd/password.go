package etcd

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/quorate-dev/quorate/internal/member"
)

const (
	rootRole = "root"
	// recheckPassword is how soon a change by hand is undone. Each look adds to etcd's log.
	recheckPassword = time.Minute
	retryPassword   = time.Second
	// passwordTime allows for a costly hash of it.
	passwordTime = 30 * time.Second
)

// passwordKeeper has a leader demand logins, and give root the password in member.RootPasswordFile.
type passwordKeeper struct {
	edition string
	next    time.Time
}

func (k *passwordKeeper) tend(ctx context.Context, p *process, s member.Status) {
	if s.Leader != s.Member || p.driver.Joined() {
		*k = passwordKeeper{}
		p.password.Store(nil)
		return
	}
	edition := member.ReadEdition(p.driver.TLSDir)
	if edition == k.edition && time.Now().Before(k.next) {
		return
	}
	k.edition, k.next = edition, time.Now().Add(recheckPassword)
	password, err := os.ReadFile(filepath.Join(p.driver.TLSDir, member.RootPasswordFile))
	if errors.Is(err, fs.ErrNotExist) {
		p.password.Store(nil)
		return
	}
	if err == nil && p.driver.login.key.Load() == nil {
		err = errors.New("it still runs with the flag " + tokenFlag + ", under which the root password would lock its agent out; let the change roll out")
	}
	if err == nil {
		err = p.demandLogins(ctx, string(password))
	}
	if err == nil {
		p.password.Store(&member.Password{Edition: edition})
		return
	}
	if k.next = time.Now().Add(retryPassword); !errors.Is(err, member.ErrNotNow) {
		p.password.Store(&member.Password{Error: err.Error()})
	}
}

// demandLogins changes only what is not as it should be, since any change voids the clients' tokens.
func (p *process) demandLogins(ctx context.Context, password string) error {
	ctx, cancel := context.WithTimeout(ctx, passwordTime)
	defer cancel()
	conn, err := p.client.connect(ctx, quorumTime)
	if err == nil {
		err = enroll(ctx, conn, password)
	}
	return verdict("set root's password", err)
}

func enroll(ctx context.Context, conn *grpc.ClientConn, password string) error {
	auth := pb.NewAuthClient(conn)
	says := func(err error, words string) bool { return strings.Contains(status.Convert(err).Message(), words) }
	login := &pb.AuthenticateRequest{Name: rootUser, Password: password}
	// This one is for etcdctl in a member's pod, which shows the agent's certificate.
	admin := &pb.AuthUserAddRequest{Name: member.AdminName, Options: &authpb.UserAddOptions{NoPassword: true}}
	_, refusal := auth.Authenticate(ctx, login)
	switch {
	case refusal == nil:
		return grantRoot(ctx, auth, admin)
	case says(refusal, "no password user"):
		return errors.New("root was added with --no-password; turn authentication off and delete root, and it is made anew")
	case !says(refusal, "not enabled") && !says(refusal, "invalid user ID or password"):
		return refusal
	}
	if err := grantRoot(ctx, auth, &pb.AuthUserAddRequest{Name: rootUser, Password: password}); err != nil {
		return err
	}
	if _, err := auth.UserChangePassword(ctx, &pb.AuthUserChangePasswordRequest{Name: rootUser, Password: password}); err != nil {
		return err
	}
	if _, err := auth.AuthEnable(ctx, &pb.AuthEnableRequest{}); err != nil {
		return err
	}
	if _, err := auth.Authenticate(ctx, login); err != nil {
		return err
	}
	return grantRoot(ctx, auth, admin)
}

// grantRoot adds a user that is missing, and gives it the role root.
func grantRoot(ctx context.Context, auth pb.AuthClient, user *pb.AuthUserAddRequest) error {
	known, err := auth.UserGet(ctx, &pb.AuthUserGetRequest{Name: user.GetName()})
	if err != nil {
		_, err = auth.UserAdd(ctx, user)
	}
	if err == nil && !slices.Contains(known.GetRoles(), rootRole) {
		_, err = auth.UserGrantRole(ctx, &pb.AuthUserGrantRoleRequest{User: user.GetName(), Role: rootRole})
	}
	return err
}
