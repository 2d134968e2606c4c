//go:build lab

package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
	"github.com/quorate-dev/quorate/test/rig"
)

func clientTLS(mode v1alpha1.ClientTLS) rig.Edit {
	return func(s *v1alpha1.EtcdClusterSpec) { s.TLS.Client = mode }
}

// fetch GETs a path from a port of a seat's pod, in plain text if config is nil.
// A pod that cannot be reached ends the test, so an error is always a refusal.
func (c *cluster) fetch(seat string, port int, path string, config *tls.Config) (string, error) {
	c.t.Helper()
	address := net.JoinHostPort(c.pod(seat).Status.PodIP, strconv.Itoa(port))
	conn, err := env.DialContext(c.ctx, "tcp", address)
	c.must(err)
	defer conn.Close()
	browser := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{
		DialContext:     func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		TLSClientConfig: config,
	}}
	scheme := "https://"
	if config == nil {
		scheme = "http://"
	}
	response, err := browser.Get(scheme + address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

// secretData reads one of the Secrets in the cluster's namespace.
func (c *cluster) secretData(name string) map[string][]byte {
	c.t.Helper()
	var secret corev1.Secret
	c.must(env.Kube.Get(c.ctx, c.Key(name), &secret))
	return secret.Data
}

// seatFiles are the certificates in the pod of seat 0.
func (c *cluster) seatFiles() map[string][]byte {
	c.t.Helper()
	object, err := c.Get(c.ctx)
	c.must(err)
	return c.secretData(c.Seat(0) + "-" + object.Status.Incarnation)
}

func (c *cluster) keyPair(files map[string][]byte, cert, key string) *tls.Certificate {
	c.t.Helper()
	pair, err := tls.X509KeyPair(files[cert], files[key])
	c.must(err)
	return &pair
}

// presenting verifies a server, and shows it a certificate whichever CAs it asks for.
func presenting(cert *tls.Certificate, ca []byte, server string) *tls.Config {
	config := &tls.Config{
		RootCAs: x509.NewCertPool(), ServerName: server,
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return cert, nil },
	}
	config.RootCAs.AppendCertsFromPEM(ca)
	return config
}

// serverIsNamed checks that a client with the published Secret can verify a host name.
func (c *cluster) serverIsNamed(host string) error {
	c.t.Helper()
	files := c.secretData(c.Name + "-client")
	_, err := c.fetch(c.Seat(0), settings.ClientPort, "/version", presenting(c.keyPair(files, "tls.crt", "tls.key"), files["ca.crt"], host))
	return err
}

// wantMode checks whom each member lets in, and that etcdctl works in its pod.
func (c *cluster) wantMode(mode v1alpha1.ClientTLS) {
	c.t.Helper()
	files := c.seatFiles()
	ca, host := files[member.ClientCAFile], c.Name+"-client."+c.Namespace+".svc."+env.Domain()
	callers := map[string]*tls.Config{
		"plain text":     nil,
		"no certificate": presenting(&tls.Certificate{}, ca, host),
		"a certificate":  presenting(c.keyPair(files, member.AdminCertFile, member.AdminKeyFile), ca, host),
	}
	want := map[string]bool{
		"plain text":     mode == v1alpha1.TLSDisabled,
		"no certificate": mode == v1alpha1.TLSServerOnly,
		"a certificate":  mode != v1alpha1.TLSDisabled,
	}
	for _, seat := range c.view.Seats() {
		got := map[string]bool{}
		for caller, config := range callers {
			_, err := c.fetch(seat, settings.ClientPort, "/version", config)
			got[caller] = err == nil
		}
		if diff := cmp.Diff(want, got); diff != "" {
			c.t.Errorf("callers that %s lets in under %s (-want +got):\n%s", seat, mode, diff)
		}
	}
	if _, err := c.fetch(c.Seat(0), settings.PeerPort, "/version", nil); err == nil {
		c.t.Errorf("under %s, the peer port speaks plain text", mode)
	}
	c.kubectl("exec", "main-0-0", "--", "etcdctl", "endpoint", "health")
}

func TestSwitchingClientModes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, clientTLS(v1alpha1.TLSDisabled))
	c.wantMode(v1alpha1.TLSDisabled)
	for _, mode := range []v1alpha1.ClientTLS{v1alpha1.TLSMutual, v1alpha1.TLSServerOnly, v1alpha1.TLSDisabled} {
		c.step("to " + string(mode))
		c.update(clientTLS(mode))
		c.verifySame()
		c.wantMode(mode)
	}
}

func TestEachPortTakesOnlyItsOwnCertificates(t *testing.T) {
	t.Parallel()
	// The other cluster has the same name, so only the CAs' keys tell them apart.
	c, other := newCluster(t), newCluster(t)
	other.must(other.Create(other.ctx, rig.Replicas(1), clientTLS(v1alpha1.TLSServerOnly)))
	c.start(rig.Replicas(1))
	other.must(other.AwaitReady(other.ctx))

	own, foreign := c.seatFiles(), other.seatFiles()
	callers := map[string]*tls.Certificate{
		"nobody":           {},
		"client":           c.keyPair(c.secretData("main-client"), "tls.crt", "tls.key"),
		"peer":             c.keyPair(own, member.PeerClientCertFile, member.PeerClientKeyFile),
		"agent":            c.keyPair(own, member.AgentCertFile, member.AgentKeyFile),
		"another's client": c.keyPair(foreign, member.AdminCertFile, member.AdminKeyFile),
		"another's peer":   c.keyPair(foreign, member.PeerClientCertFile, member.PeerClientKeyFile),
		"another's agent":  c.keyPair(foreign, member.AgentCertFile, member.AgentKeyFile),
	}
	host := "main-0." + c.Namespace + ".svc"
	for _, door := range []struct {
		opensTo          string
		port             int
		path, ca, server string
	}{
		{"client", settings.ClientPort, "/version", member.ClientCAFile, host},
		{"peer", settings.PeerPort, "/members", member.PeerCAFile, host},
		{"agent", member.AgentPort, "/v1/report", member.AgentCAFile, member.AgentName},
	} {
		for caller, cert := range callers {
			_, err := c.fetch("main-0", door.port, door.path, presenting(cert, own[door.ca], door.server))
			if got, want := err == nil, caller == door.opensTo; got != want {
				t.Errorf("the %s port lets %s in: got %t (%v), want %t", door.opensTo, caller, got, err, want)
			}
		}
	}
	c.verifySame()
}
