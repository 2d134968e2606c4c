package store

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
)

const greetTime = 2 * time.Second

// Greeting is how a port has answered the beginning of a TLS handshake.
type Greeting struct {
	Mode member.ClientTLS
	// Chain is the server's, unless Mode is Disabled.
	Chain []*x509.Certificate
	// ClientCAs are the subjects of those that it asks for.
	ClientCAs [][]byte
}

// Greet finds out how a port is secured. It shows no certificate and sends no data.
func Greet(ctx context.Context, address string) (Greeting, error) {
	ctx, cancel := context.WithTimeout(ctx, greetTime)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return Greeting{}, err
	}
	defer conn.Close()
	g := GreetOver(ctx, conn)
	if g.Mode == member.Disabled && ctx.Err() != nil {
		return Greeting{}, ctx.Err() // plain text would have been refused at once
	}
	return g, nil
}

// GreetOver is Greet on a connection that is open.
func GreetOver(ctx context.Context, conn net.Conn) Greeting {
	g := Greeting{Mode: member.Disabled}
	secured := tls.Client(conn, &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // the caller judges the chain
		VerifyConnection: func(state tls.ConnectionState) error {
			g = Greeting{Mode: member.ServerOnly, Chain: state.PeerCertificates}
			return nil
		},
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			g.Mode, g.ClientCAs = member.Mutual, request.AcceptableCAs
			return &tls.Certificate{}, nil
		},
	})
	// Whatever fails, the callbacks have seen how far it got.
	if secured.HandshakeContext(ctx) == nil && g.Mode == member.Mutual {
		// Under TLS 1.3 a refusal comes only now. A server that sends none would merely have liked a certificate.
		_ = secured.SetReadDeadline(time.Now().Add(greetTime))
		if _, err := secured.Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			g.Mode = member.ServerOnly
		}
	}
	return g
}

// CheckClients says what would lock out the clients of an old pod, if anything would.
func (o Options) CheckClients(ctx context.Context, old member.OldCluster, ordinal int) (obstacle string, err error) {
	g, err := Greet(ctx, net.JoinHostPort(old.Hosts[ordinal], strconv.Itoa(old.ClientPort)))
	if err != nil {
		return "", err
	}
	return o.checkGreeting(g, old, ordinal), nil
}

func (o Options) checkGreeting(g Greeting, old member.OldCluster, ordinal int) (obstacle string) {
	switch {
	case g.Mode != o.ClientTLS:
		return fmt.Sprintf("its clients use the TLS mode %s, and would be locked out by %s; set spec.tls.client to %[1]s", g.Mode, o.ClientTLS)
	case g.Mode == member.Disabled:
		return ""
	}
	if err := o.verify(g.Chain, member.ServerCAFile); err != nil {
		return fmt.Sprintf("its clients would not trust the new members, since its certificate is from no CA in spec.tls (%s); "+
			"name that CA in spec.tls.caSecret, or a certificate from it in spec.tls.serverSecret", Cause(err))
	}
	ours, err := presenting(o.TLSDir, member.ServerCertFile, member.ServerKeyFile)(nil)
	if err != nil {
		return Cause(err)
	}
	for _, name := range old.Names {
		if g.Chain[0].VerifyHostname(name) == nil && ours.Leaf.VerifyHostname(name) != nil {
			return fmt.Sprintf("its clients may know it as %s; add that name to the certificate in spec.tls.serverSecret", name)
		}
	}
	for _, name := range g.Chain[0].DNSNames {
		if !inCluster(name, old.Hosts[ordinal]) && ours.Leaf.VerifyHostname(name) != nil {
			return fmt.Sprintf("its clients may know it as %s; add that name to spec.tls.extraNames, or to the certificate in spec.tls.serverSecret", name)
		}
	}
	return o.checkClientCAs(g)
}

// inCluster reports whether a name is by its looks a pod's or a Service's, given the full name of one pod.
func inCluster(name, pod string) bool {
	labels := strings.Split(name, ".")
	return len(labels) == 1 || slices.Contains(labels, "svc") || slices.Contains(strings.Split(pod, "."), labels[len(labels)-1])
}

func (o Options) checkClientCAs(g Greeting) (obstacle string) {
	if g.Mode != member.Mutual {
		return ""
	}
	ours, err := o.TLSConfig("", member.ClientCAFile, "", "")
	if err != nil {
		return Cause(err)
	}
	trusted := ours.RootCAs.Subjects() //nolint:staticcheck // it is not the system's pool
	for _, subject := range g.ClientCAs {
		if !slices.ContainsFunc(trusted, func(t []byte) bool { return bytes.Equal(t, subject) }) {
			var name pkix.RDNSequence
			_, _ = asn1.Unmarshal(subject, &name) // it is only for the message
			return fmt.Sprintf("it takes clients from the CA %q, which the new members would not; put all of its clients' CAs in spec.tls.clientCASecret", Brief(name.String()))
		}
	}
	return ""
}
