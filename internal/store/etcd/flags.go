package etcd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
)

// maxLearners lets a cluster grow from the smallest size to the largest at once.
const maxLearners = 8

// flagName and ownedFlags repeat the rules of the EtcdCluster resource, since a
// configuration need not have come through an API server that enforces them.
const flagName = `^[a-z][-a-z0-9]{0,99}$`

var ownedFlags = []struct{ pattern, reason string }{
	{
		`^(experimental-)?(name|data-dir|wal-dir|listen-.*-urls|(initial-)?advertise-.*-urls|initial-cluster(-.*)?|discovery(-.*)?|force-new-cluster(-.*)?|proxy(-.*)?|max-learners)$`,
		"it decides who a member is and which cluster it belongs to",
	},
	{
		`^(experimental-)?((peer-)?(client-)?(cert-file|key-file|crl-file|trusted-ca-file|cert-auth|auto-tls|cert-allowed-.*|skip-client-san-verification)|self-signed-cert-validity)$`,
		"use spec.tls",
	},
	{
		`^(experimental-)?(quota-backend-bytes|auto-compaction-.*|metrics)$`,
		"use spec.etcd.quota, compaction or metrics",
	},
	{
		`^(experimental-)?(strict-reconfig-check|unsafe-no-fsync|pre-vote)$`,
		"repair is safe only with its default",
	},
	{
		`^(experimental-)?(config-file|logger|log-outputs?|log-format|enable-log-rotation|log-rotation-config-json|version|help|h)$`,
		"the agent must start etcd and read its log",
	},
}

func peerURL(host string) string { return "https://" + hostPort(host, settings.PeerPort) }

func plainURL(host string) string { return "http://" + hostPort(host, settings.PlainPeerPort) }

// urlsOf are those at which peers dial a member.
func urlsOf(m member.Member) []string { return strings.Split(cmp.Or(m.Address, peerURL(m.Host)), ",") }

// newcomerURL is where a learner at a host is to be dialled.
func (d *driver) newcomerURL(host string) string {
	if d.Has(member.DialPlainFile) {
		return plainURL(host)
	}
	return peerURL(host)
}

// listenFlags follow from files, which change in a takeover.
func (d *driver) listenFlags() []string {
	listen := cmp.Or(d.ListenIP, "0.0.0.0")
	flags := []string{"--listen-peer-urls=" + peerURL(listen)}
	if d.Has(member.AcceptPlainFile) {
		flags[0] += "," + plainURL(listen)
	}
	if d.Joined() {
		// The old members' certificates have names, which would be held against an address that a Service may hide.
		flags = append(flags, map[bool]string{true: "--experimental-", false: "--"}[isOldest(d.Version)]+"peer-skip-client-san-verification")
	}
	return flags
}

// commonFlags returns the part of the command line that never changes.
func commonFlags(o store.Options) ([]string, error) {
	if o.ListenIP != "" && net.ParseIP(o.ListenIP) == nil {
		return nil, fmt.Errorf("%q is not an IP address to listen on", o.ListenIP)
	}
	listen := cmp.Or(o.ListenIP, "0.0.0.0") // Go takes this to include IPv6
	file := func(name string) string { return filepath.Join(o.TLSDir, name) }
	flags := []string{
		"--name=" + o.Seat,
		"--data-dir=" + o.DataDir,
		"--initial-cluster-token=" + string(o.Incarnation),
		"--listen-metrics-urls=http://" + hostPort(listen, settings.MetricsPort),
	}
	flags = append(flags, peerTLSFlags(o)...)
	scheme := "https://"
	switch o.ClientTLS {
	case member.Mutual:
		// A trusted CA is enough to make etcd demand certificates, so no other mode names one.
		flags = append(flags, "--client-cert-auth=true", "--trusted-ca-file="+file(member.ClientCAFile))
		fallthrough
	case member.ServerOnly:
		flags = append(flags, "--cert-file="+file(member.ServerCertFile), "--key-file="+file(member.ServerKeyFile))
	case member.Disabled:
		scheme = "http://"
	default:
		return nil, fmt.Errorf("%q is not a mode of client TLS", o.ClientTLS)
	}
	flags = append(flags,
		"--listen-client-urls="+scheme+hostPort(listen, settings.ClientPort),
		"--advertise-client-urls="+scheme+hostPort(o.Host, settings.ClientPort))
	if !isOldest(o.Version) {
		flags = append(flags, fmt.Sprint("--max-learners=", maxLearners))
	}
	chosen, err := settingsFlags(o.Settings, o.Version)
	return append(flags, chosen...), err
}

func peerTLSFlags(o store.Options) []string {
	return []string{
		"--peer-client-cert-auth=true",
		"--peer-trusted-ca-file=" + filepath.Join(o.TLSDir, member.PeerCAFile),
		"--peer-cert-file=" + filepath.Join(o.TLSDir, member.PeerCertFile),
		"--peer-key-file=" + filepath.Join(o.TLSDir, member.PeerKeyFile),
		"--peer-client-cert-file=" + filepath.Join(o.TLSDir, member.PeerClientCertFile),
		"--peer-client-key-file=" + filepath.Join(o.TLSDir, member.PeerClientKeyFile),
	}
}

func readSettings(raw json.RawMessage) (s settings.Settings, err error) {
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &s); err != nil {
			return s, fmt.Errorf("read etcd's settings: %w", err)
		}
	}
	return s, nil
}

func settingsFlags(raw json.RawMessage, version string) ([]string, error) {
	s, err := readSettings(raw)
	if err != nil {
		return nil, err
	}
	var flags []string
	if s.QuotaBytes > 0 {
		flags = append(flags, fmt.Sprint("--quota-backend-bytes=", s.QuotaBytes))
	}
	switch s.CompactionMode {
	case settings.Periodic, settings.Revision:
		flags = append(flags,
			"--auto-compaction-mode="+strings.ToLower(string(s.CompactionMode)),
			"--auto-compaction-retention="+s.CompactionRetention)
	case settings.Disabled, "":
	default:
		return nil, fmt.Errorf("%q is not a mode of compaction", s.CompactionMode)
	}
	if s.ExtensiveMetrics {
		flags = append(flags, "--metrics=extensive")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Flags)) {
		if err := checkFlag(name, s.Flags[name]); err != nil {
			return nil, err
		}
	}
	spelled, err := respell(s.Flags, version)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(spelled)) {
		flags = append(flags, "--"+name+"="+spelled[name])
	}
	return flags, nil
}

func checkFlag(name, value string) error {
	if !regexp.MustCompile(flagName).MatchString(name) {
		return fmt.Errorf("%q is not the name of a flag: use lower-case letters, digits and '-', with no leading dashes", name)
	}
	for _, owned := range ownedFlags {
		if regexp.MustCompile(owned.pattern).MatchString(name) {
			return fmt.Errorf("the flag %s is owned by Quorate: %s", name, owned.reason)
		}
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return fmt.Errorf("the value of the flag %s holds a control character", name)
	}
	return nil
}
