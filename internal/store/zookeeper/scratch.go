package zookeeper

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/renameio/v2"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/settings"
)

// The files in the scratch directory, which keeps keys off the volume.
const (
	peerKeystore     = "zookeeper/peer.pem"
	peerTruststore   = "zookeeper/peer-ca.pem"
	serverKeystore   = "zookeeper/server.pem"
	clientTruststore = "zookeeper/client-ca.pem"
	securityFile     = "zookeeper/java.security"
	loggingFile      = "zookeeper/logback.xml"
)

// A seat's Service may be younger than a lookup, or come back with another address.
const security = `networkaddress.cache.ttl=2
networkaddress.cache.negative.ttl=0
`

// The image's own file is not on the class path, and without one all is logged.
const logging = `<configuration>
  <appender name="out" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%d{ISO8601} %-5level [%thread] %logger{0} - %msg%n</pattern></encoder>
  </appender>
  <root level="${zookeeper.console.threshold:-INFO}"><appender-ref ref="out"/></root>
</configuration>
`

func (d *driver) scratch(name string) string { return filepath.Join(d.ScratchDir, name) }

// stockScratch brings the scratch files up to date. Java wants a key in one file
// with its certificate, and reloads only a real file, never the kubelet's links.
func (d *driver) stockScratch() error {
	files := map[string][]byte{securityFile: []byte(security), loggingFile: []byte(logging)}
	var err error
	for name, source := range map[string]string{peerTruststore: member.PeerCAFile, clientTruststore: member.ClientCAFile} {
		if files[name], err = os.ReadFile(filepath.Join(d.TLSDir, source)); err != nil {
			return err
		}
	}
	for name, pair := range map[string][2]string{
		peerKeystore:           {member.PeerCertFile, member.PeerKeyFile},
		serverKeystore:         {member.ServerCertFile, member.ServerKeyFile},
		settings.AdminKeystore: {member.AdminCertFile, member.AdminKeyFile},
	} {
		if files[name], err = keystore(filepath.Join(d.TLSDir, pair[0]), filepath.Join(d.TLSDir, pair[1])); err != nil {
			return err
		}
	}
	d.pins.Note(d.TLSDir)
	for name, content := range files {
		if err := update(d.scratch(name), content); err != nil {
			return err
		}
	}
	return nil
}

// keystore checks the pair, which a renewal may have changed between the two reads.
// ZooKeeper would call itself leader while every handshake failed.
func keystore(certFile, keyFile string) ([]byte, error) {
	cert, err := os.ReadFile(certFile)
	if err != nil {
		return nil, err
	}
	key, err := os.ReadFile(keyFile)
	if err != nil {
		return nil, err
	}
	if _, err := tls.X509KeyPair(cert, key); err != nil {
		return nil, fmt.Errorf("%s: %w", certFile, err)
	}
	return slices.Concat(key, cert), nil
}

// LoadsOnce implements store.Loader. 3.8.0 reads its certificate for clients only as it starts.
func (d *driver) LoadsOnce() []string {
	files := []string{member.AcceptPlainFile, member.DialPlainFile}
	if d.Version == "3.8.0" && d.ClientTLS != member.Disabled {
		return append(files, member.ServerCertFile)
	}
	return files
}

// outdated reports whether a dial failed on an expired certificate that has been renewed.
func (d *driver) outdated(dialErr error) bool {
	invalid, ok := errors.AsType[x509.CertificateInvalidError](dialErr)
	if !ok || invalid.Reason != x509.Expired {
		return false
	}
	renewed, err := tls.LoadX509KeyPair(filepath.Join(d.TLSDir, member.ServerCertFile), filepath.Join(d.TLSDir, member.ServerKeyFile))
	return err == nil && !invalid.Cert.IsCA && time.Now().After(invalid.Cert.NotAfter) && time.Now().Before(renewed.Leaf.NotAfter)
}

func update(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(dir))
}
