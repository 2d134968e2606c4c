package store

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/pki"
)

func TestGreetTellsWhatAClientNeeds(t *testing.T) {
	for name, c := range map[string]struct {
		config *tls.Config
		want   member.ClientTLS
	}{
		"plain text":           {nil, member.Disabled},
		"no certificate":       {&tls.Config{}, member.ServerOnly},
		"one if there is one":  {&tls.Config{ClientAuth: tls.RequestClientCert}, member.ServerOnly},
		"one":                  {&tls.Config{ClientAuth: tls.RequireAnyClientCert}, member.Mutual},
		"one, under older TLS": {&tls.Config{ClientAuth: tls.RequireAnyClientCert, MaxVersion: tls.VersionTLS12}, member.Mutual},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewUnstartedServer(http.NotFoundHandler())
			if server.TLS = c.config; c.config == nil {
				server.Start()
			} else {
				server.StartTLS()
			}
			defer server.Close()
			if got, err := Greet(t.Context(), server.Listener.Addr().String()); err != nil || got.Mode != c.want {
				t.Errorf("Greet = %s, %v, want %s", got.Mode, err, c.want)
			}
		})
	}
}

func TestGreetTakesSilenceForNoAnswer(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	defer server.Close()
	if got, err := Greet(t.Context(), server.Listener.Addr().String()); err == nil {
		t.Errorf("Greet = %s, want an error", got.Mode)
	}
}

func TestCheckClientsFindsWhoWouldBeLockedOut(t *testing.T) {
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	company, noCompany := pki.NewCA("company", time.Now())
	partner, noPartner := pki.NewCA("partner", time.Now())
	check(errors.Join(noCompany, noPartner))
	ours, err := company.Issue(pki.Leaf{CommonName: "new", Names: []string{"db.example.com"}, Server: true}, time.Now(), time.Hour)
	check(err)
	o := Options{TLSDir: t.TempDir()}
	o.ClientTLS = member.Mutual
	for file, text := range map[string][]byte{
		member.ServerCAFile: company.Pair().Cert, member.ClientCAFile: company.Pair().Cert, member.ServerCertFile: ours.Cert, member.ServerKeyFile: ours.Key,
	} {
		check(os.WriteFile(filepath.Join(o.TLSDir, file), text, 0o600))
	}
	for _, c := range []struct {
		name     string
		clientCA []byte
		want     string
	}{
		{"db.example.com", company.Pair().Cert, ""},
		{"*.old.ns.svc.cluster.local", company.Pair().Cert, ""},
		{"other.example.com", company.Pair().Cert, "may know it as other.example.com"},
		{"db.example.com", partner.Pair().Cert, "CN=partner"},
	} {
		theirs, err := company.Issue(pki.Leaf{CommonName: "old", Names: []string{c.name}, Server: true}, time.Now(), time.Hour)
		check(err)
		pair, err := tls.X509KeyPair(theirs.Cert, theirs.Key)
		check(err)
		server := httptest.NewUnstartedServer(http.NotFoundHandler())
		server.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
		server.TLS.ClientCAs.AppendCertsFromPEM(c.clientCA)
		server.StartTLS()
		old := member.OldCluster{Hosts: []string{"127.0.0.1"}, ClientPort: server.Listener.Addr().(*net.TCPAddr).Port}
		if got, err := o.CheckClients(t.Context(), old, 0); err != nil || !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("as %s: got %q, %v, want %q", c.name, got, err, c.want)
		}
		server.Close()
		if _, err := o.CheckClients(t.Context(), old, 0); err == nil {
			t.Error("a pod that does not answer has passed")
		}
	}
}
