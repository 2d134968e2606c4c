package zookeeper

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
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

// stockScratch writes the scratch files for a start. Java wants a key in one file
// with its certificate, and reloads only a real file, never the kubelet's links.
func (d *driver) stockScratch() error {
	keys, trust, err := d.readStores()
	if err != nil {
		return err
	}
	files := map[string][]byte{securityFile: []byte(security), loggingFile: []byte(logging)}
	maps.Copy(files, keys)
	maps.Copy(files, trust)
	_, err = d.update(files)
	return err
}

// restock renews the keys of a running server or its CAs, and never both. ZooKeeper reloads both
// for each, on two threads, and may for good keep what the one read before the other file was there.
func (d *driver) restock() error {
	keys, trust, err := d.readStores()
	if err != nil {
		return err
	}
	changed, err := d.update(keys)
	if !changed && err == nil {
		_, err = d.update(trust)
	}
	return err
}

func (d *driver) readStores() (keys, trust map[string][]byte, err error) {
	keys, trust = map[string][]byte{}, map[string][]byte{}
	for name, source := range map[string]string{peerTruststore: member.PeerCAFile, clientTruststore: member.ClientCAFile} {
		if trust[name], err = os.ReadFile(filepath.Join(d.TLSDir, source)); err != nil {
			return nil, nil, err
		}
	}
	for name, pair := range map[string][2]string{
		peerKeystore:           {member.PeerCertFile, member.PeerKeyFile},
		serverKeystore:         {member.ServerCertFile, member.ServerKeyFile},
		settings.AdminKeystore: {member.AdminCertFile, member.AdminKeyFile},
	} {
		if keys[name], err = keystore(filepath.Join(d.TLSDir, pair[0]), filepath.Join(d.TLSDir, pair[1])); err != nil {
			return nil, nil, err
		}
	}
	d.pins.Note(d.TLSDir)
	return keys, trust, nil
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

// update writes those of some scratch files that differ.
func (d *driver) update(files map[string][]byte) (changed bool, err error) {
	for name, content := range files {
		path := d.scratch(name)
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return changed, err
		}
		if err := renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
			return changed, err
		}
		changed = true
	}
	return changed, nil
}
