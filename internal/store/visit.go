package store

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/quorate-dev/quorate/internal/member"
)

// Visitor is a Store that can speak to a cluster which something else runs.
type Visitor interface {
	// Visit dials nothing yet. own returns the seat's store, or nil while none runs.
	Visit(old member.OldCluster, own func() Process) Visit
}

// Visit is a client of the old cluster. Its methods may be called concurrently.
type Visit interface {
	// Changer's changes go to the old cluster's leader, and HandOver takes that one's leadership away.
	Changer
	// Look changes nothing, and takes a second at most.
	Look(ctx context.Context) member.Survey
	// Check changes nothing either. It is given a survey in which every pod is well.
	Check(ctx context.Context, seen member.Survey) member.Findings
	// Freeze is for a store whose survey says that it Freezes.
	Freeze(ctx context.Context, frozen bool) error
	// Copy writes a snapshot, and may use its folder meanwhile. It fails if clients still write.
	Copy(ctx context.Context, path string) (member.Revision, error)
	Close()
}

// Readdresser is a Process whose list says how each member is dialled.
type Readdresser interface {
	// Readdress answers as the changes to the member list do.
	Readdress(ctx context.Context, id member.ID) error
}

// Has reports whether a file is in TLSDir.
func (o Options) Has(file string) bool {
	_, err := os.Stat(filepath.Join(o.TLSDir, file))
	return err == nil
}

// Joined reports whether the store shares its list with an old cluster, whose users and rights it must leave alone.
func (o Options) Joined() bool {
	old, _ := member.ReadOldCluster(o.TLSDir)
	return old != nil && old.Joined
}

// Survey asks all pods at once. A pod that is in a quorum gives a Status.
func Survey(hosts []string, ask func(ordinal int) (member.OldPod, *member.Status)) member.Survey {
	survey, statuses := member.Survey{Pods: make([]member.OldPod, len(hosts))}, make([]*member.Status, len(hosts))
	var asking sync.WaitGroup
	for i := range hosts {
		asking.Go(func() { survey.Pods[i], statuses[i] = ask(i) })
	}
	asking.Wait()
	for _, s := range statuses {
		if best := survey.Status; s != nil && (best == nil || best.Leader != best.Member && (s.Leader == s.Member || s.Position > best.Position)) {
			survey.Status = s
		}
	}
	return survey
}

// Cause cuts an error down to its root, which has no port number and so reads the same each time.
func Cause(err error) string {
	var failure net.Error
	if _, lookup := errors.AsType[*net.DNSError](err); lookup {
		return "its name does not resolve"
	} else if errors.As(err, &failure) && failure.Timeout() {
		return "no answer in time"
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return Brief(err.Error())
}

// VisitorTLS is for dialling an old pod as a client.
func (o Options) VisitorTLS() *tls.Config {
	if o.Has(member.OldCertFile) {
		return o.NamelessTLS(member.ServerCAFile, member.OldCertFile, member.OldKeyFile)
	}
	return o.NamelessTLS(member.ServerCAFile, member.AdminCertFile, member.AdminKeyFile)
}

// NamelessTLS takes any certificate from a CA, since an old pod's need not have the pod's name.
func (o Options) NamelessTLS(caFile, certFile, keyFile string) *tls.Config {
	return &tls.Config{
		MinVersion:           tls.VersionTLS12,
		GetClientCertificate: presenting(o.TLSDir, certFile, keyFile),
		InsecureSkipVerify:   true, //nolint:gosec // VerifyConnection checks all but the name
		VerifyConnection:     func(state tls.ConnectionState) error { return o.verify(state.PeerCertificates, caFile) },
	}
}

func (o Options) verify(chain []*x509.Certificate, caFile string) error {
	config, err := o.TLSConfig("", caFile, "", "")
	if err != nil {
		return err
	}
	options := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
	for _, between := range chain[1:] {
		options.Intermediates.AddCert(between)
	}
	_, err = chain[0].Verify(options)
	return err
}

// PeerObstacle words a failure to reach an old member as its peer.
func PeerObstacle(address string, err error, old member.OldCluster) string {
	advice := "let the new pods and the old reach each other's peer ports"
	if old.PeerCA {
		advice += ", check that spec.bootstrap.fromCluster.peerCASecret has their CA, and have the old members take any certificate from it"
	}
	return fmt.Sprintf("its peer %s cannot be reached (%s); %s", address, Cause(err), advice)
}
