package workload

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/pki"
)

// PublishedName is the common name in the client Secret, which a store may take for a user.
const PublishedName = "quorate-client"

// SeatSecret holds the files of member.TLSDir for seat n of those given. It keeps the
// certificates of existing, which may be nil, for as long as they are right.
// Its annotations must be stored with its data, or the next call issues afresh.
func (b Builder) SeatSecret(n int, seats []int, cas Authorities, existing *corev1.Secret, now time.Time) (*corev1.Secret, error) {
	seat, meta, brought := b.SeatName(n), b.owned(b.seatMeta(n)), cas.Brought
	meta.Name = b.SeatSecretName(n)
	if cas.Agent == nil || cas.Peer == nil || cas.Client == nil {
		return nil, fmt.Errorf("no CA for Secret %s", meta.Name)
	}
	secret := &corev1.Secret{ObjectMeta: meta, Type: corev1.SecretTypeOpaque, Data: Files{
		member.AgentCAFile:  cas.Agent.Trusted(),
		member.PeerCAFile:   cas.Peer.Trusted(),
		member.ClientCAFile: cas.ClientsTrusted(),
		member.ServerCAFile: cas.serversTrusted(),
		// It changes along with the CAs that are trusted, and so costs no restart of its own.
		member.TokenKeyFile: []byte(digestOf([]byte(member.TokenKeyFile), cas.Peer.Newest().Pair().Key)),
	}}
	if password, ok := brought.RootPassword[corev1.BasicAuthPasswordKey]; ok {
		secret.Data[member.RootPasswordFile] = password
	}
	want := []certificate{
		{cas.Agent.Signer(), member.AgentCertFile, member.AgentKeyFile,
			pki.Leaf{CommonName: member.AgentName, Names: []string{member.AgentName}, Server: true, Client: true}},
		{cas.Peer.Signer(), member.PeerCertFile, member.PeerKeyFile, pki.Leaf{CommonName: seat, Names: b.spellings(seat), Server: true, Client: true}},
		{cas.Peer.Signer(), member.PeerClientCertFile, member.PeerClientKeyFile, pki.Leaf{CommonName: seat, Client: true}},
		{cas.Client.Signer(), member.AdminCertFile, member.AdminKeyFile, pki.Leaf{CommonName: member.AdminName, Client: true}},
	}
	if brought.Server != nil {
		secret.Data[member.ServerCertFile], secret.Data[member.ServerKeyFile] = brought.Server[corev1.TLSCertKey], brought.Server[corev1.TLSPrivateKeyKey]
	} else {
		// A store may dial itself with its server certificate.
		want = append(want, certificate{cas.Client.ServerSigner(), member.ServerCertFile, member.ServerKeyFile,
			pki.Leaf{CommonName: seat, Names: b.serverNames(seat), Server: true, Client: true}})
	}
	if err := b.certify(secret, existing, now, want); err != nil {
		return nil, err
	}
	b.addTakeover(secret.Data, brought)
	nameEdition(secret)
	if record := b.Takeover.Record; record != nil {
		secret.Data[TakeoverFile] = record
	}
	for _, other := range seats {
		secret.Data[member.SeatsFile] = fmt.Appendln(secret.Data[member.SeatsFile], b.Host(other))
	}
	return secret, nil
}

func (b Builder) serverNames(seat string) []string {
	names := slices.Concat(b.spellings(seat), b.spellings(b.ClientName()), []string{"localhost", "127.0.0.1", "::1"})
	for _, name := range b.Cluster.ClusterSpec().TLS.ExtraNames {
		names = append(names, string(name))
	}
	return append(names, slices.DeleteFunc(b.aliases(), func(alias string) bool { return slices.Contains(names, alias) })...)
}

// ClientsTrusted are the CAs whose clients members let in.
func (a Authorities) ClientsTrusted() []byte {
	return slices.Concat(a.Client.Trusted(), a.Brought.ClientCAs[caKey])
}

// Knows reports whether clients have the CAs for a server certificate that has passed CheckServer.
func (a Authorities) Knows(server Files) bool {
	return bytes.Contains(a.serversTrusted(), server[caKey])
}

// serversTrusted are those by which a client knows a member.
func (a Authorities) serversTrusted() []byte {
	return slices.Concat(a.Client.Published(), a.Brought.Server[caKey], a.Announced[caKey])
}

// ClientSecret tells clients how to connect, per the Service Binding
// specification. It treats existing as SeatSecret does.
func (b Builder) ClientSecret(mode member.ClientTLS, cas Authorities, existing *corev1.Secret, now time.Time) (*corev1.Secret, error) {
	host, port := b.ClientName()+b.hostSuffix(), strconv.Itoa(int(b.offeredPort()))
	uri, endpoints := b.Kind.Address(net.JoinHostPort(host, port), mode)
	secret := &corev1.Secret{
		ObjectMeta: b.owned(b.meta(b.ClientName())),
		// A Secret's type cannot be changed, so it does not follow the mode.
		Type: corev1.SecretType("servicebinding.io/" + b.Kind.Store()),
		Data: map[string][]byte{
			"type":      []byte(b.Kind.Store()),
			"provider":  []byte(ManagedBy),
			"host":      []byte(host),
			"port":      []byte(port),
			"uri":       []byte(uri),
			"endpoints": []byte(endpoints),
		},
	}
	switch {
	case mode == member.Disabled:
		return secret, nil
	case cas.Client == nil:
		return nil, fmt.Errorf("no CA for Secret %s", secret.Name)
	}
	switch secret.Data[caKey] = cas.serversTrusted(); {
	case mode == member.ServerOnly:
		return secret, nil
	case cas.Brought.Client != nil:
		maps.Copy(secret.Data, cas.Brought.Client)
	default:
		own := certificate{cas.Client.Signer(), corev1.TLSCertKey, corev1.TLSPrivateKeyKey, pki.Leaf{CommonName: PublishedName, Client: true}}
		if err := b.certify(secret, existing, now, []certificate{own}); err != nil {
			return nil, err
		}
	}
	secret.Data["keystore.pem"] = slices.Concat(secret.Data[corev1.TLSPrivateKeyKey], secret.Data[corev1.TLSCertKey])
	return secret, nil
}
