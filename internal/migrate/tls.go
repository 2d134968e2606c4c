package migrate

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/pki"
)

const (
	caCert, caKey   = "ca.crt", "ca.key"
	tlsCert, tlsKey = corev1.TLSCertKey, corev1.TLSPrivateKeyKey
)

// certificates says where the old members have those of one port. Any may be unknown.
type certificates struct {
	cert, key, ca keyRef
	// client is a kubernetes.io/tls Secret with which to dial the port.
	client string
}

func standardPair(secret string) certificates {
	return certificates{cert: keyRef{secret, tlsCert}, key: keyRef{secret, tlsKey}}
}

// secureClients has the new members show the very certificate that clients know. That takes no CA's key, and keeps all of its names.
func (d *draft) secureClients(mode v1alpha1.ClientTLS, c certificates) {
	t := &d.spec.TLS
	t.Client = mode
	if !c.cert.known() || !c.key.known() || c.cert.secret != c.key.secret {
		t.CASecret = d.newSecret("ca")
		d.before("Its certificate was found in no Secret, in PEM. Give Quorate the CA that the clients trust, with its key; "+
			"without that key, name the certificates in spec.tls.serverSecret, clientSecret and clientCASecret instead.",
			d.kubectl("create", "secret", "tls", string(t.CASecret), "--cert=ca.crt", "--key=ca.key"))
		return
	}
	keys := []copied{{to: tlsCert, from: c.cert.key}, {to: tlsKey, from: c.key.key}}
	holdsCA := c.ca.known() && c.ca.secret == c.cert.secret
	if holdsCA && (c.cert.key != tlsCert || c.key.key != tlsKey) {
		keys = append(keys, copied{to: caCert, from: c.ca.key})
	}
	t.ServerSecret = d.secretWith("server", "the server's certificate", c.cert.secret, keys...)
	if len(d.inherited()) == 0 || d.inherited()[0] != d.names().ClientName() {
		d.warn("The new members show the old certificate. Clients can use Service %s only once that certificate names it.", d.names().ClientName())
	}
	if mode != v1alpha1.TLSMutual {
		return
	}
	switch {
	case holdsCA && len(keys) > 2:
		t.ClientCASecret = t.ServerSecret
	case c.ca.known():
		t.ClientCASecret = d.secretWith("client-ca", "the CA of the clients", c.ca.secret, copied{to: caCert, from: c.ca.key})
	default:
		t.ClientCASecret = d.newSecret("client-ca")
		d.before("The CA of the clients was found in no Secret. Give it to Quorate; it needs no key.",
			d.kubectl("create", "secret", "generic", string(t.ClientCASecret), "--from-file=ca.crt"))
	}
	if t.ClientSecret = cmp.Or(v1alpha1.ObjectName(c.client), t.ServerSecret); c.client == "" {
		d.warn("The new members dial the old with spec.tls.clientSecret, which is also published in Secret %s. The source names no client's "+
			"certificate, so it is the server's own; name a client's there if you have one.", d.names().ClientName())
	}
}

func (d *draft) warnOfPlainClients() {
	d.warn("It serves clients both with TLS and in plain text, and only the port with TLS is taken over. Move the other's clients first.")
}

// securePeers looks for the key of the peers' CA, without which nobody can join them.
func (d *draft) securePeers(c certificates) {
	from := d.spec.Bootstrap.FromCluster
	cert, key, seen := d.findCAKey(c)
	if key != "" {
		from.PeerCASecret = d.secretWith("peer-ca", "the peers' CA", c.ca.secret, copied{to: tlsCert, from: cert}, copied{to: tlsKey, from: key})
		if !seen {
			d.warn("Secret %s was not seen, and may lack %s. Then take spec.bootstrap.fromCluster.peerCASecret out, "+
				"and the cluster is moved by copy. %s", c.ca.secret, key, aboutCopies)
		}
		return
	}
	name := d.newSecret("peer-ca")
	create := d.kubectl("create", "secret", "tls", string(name), "--cert=ca.crt", "--key=ca.key")
	if d.old.store == zooKeeper {
		from.PeerCASecret = name
		d.before("Its peers use TLS, and the key of their CA was not found. The operator refuses the takeover without it. "+
			"The old members also need ssl.quorum.hostnameVerification=false.", create)
		return
	}
	d.foreseeCopy("Its peers use TLS, and the key of their CA was not found")
	d.before(fmt.Sprintf("If you have the key of the peers' CA, you can avoid the copy: make this Secret, and set spec.bootstrap.fromCluster.peerCASecret to %s.", name), create)
}

// findCAKey returns two keys of the CA's Secret, or none. If that is not seen, they are a guess.
func (d *draft) findCAKey(c certificates) (cert, key string, seen bool) {
	if !c.ca.known() {
		return "", "", false
	}
	beside := strings.TrimSuffix(c.ca.key, path.Ext(c.ca.key)) + ".key"
	data := d.near.secret(c.ca.secret)
	switch {
	case data == nil && c.ca.secret == c.cert.secret: // a member's own Secret hardly has it
		return "", "", false
	case data == nil && c.ca.key == tlsCert:
		return tlsCert, tlsKey, false
	case data == nil:
		return caCert, caKey, false
	}
	for _, pair := range [][2]string{{tlsCert, tlsKey}, {c.ca.key, beside}, {caCert, caKey}} {
		if _, err := pki.ParseCA(pki.Pair{Cert: data[pair[0]], Key: data[pair[1]]}); err == nil {
			return pair[0], pair[1], true
		}
	}
	return "", "", true
}
