package zookeeper

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/settings"
)

const (
	wordsKey = "4lw.commands.whitelist"
	ownWords = "hash,mntr,ruok,srvr"
	// bufferKey looks like a key of zoo.cfg, but works only as a property of Java's.
	bufferKey = "jute.maxbuffer"
)

// fileOnlyKeys are those of the defaults that no option can stand in for.
var fileOnlyKeys = []string{
	"tickTime", "syncLimit", "initLimit", "connectToLearnerMasterLimit", "minSessionTimeout", "maxSessionTimeout",
	"maxClientCnxns", "autopurge.purgeInterval", "autopurge.snapRetainCount",
}

// configLines are zoo.cfg, apart from its paths on the volume.
func (d *driver) configLines() []string {
	config := d.defaults()
	for _, option := range d.settings.JVMOptions {
		// ZooKeeper turns a key that it does not know into a property, over any option.
		name, _, _ := strings.Cut(option, "=")
		if key, ok := strings.CutPrefix(name, "-Dzookeeper."); ok && !slices.Contains(fileOnlyKeys, key) {
			delete(config, key)
		}
	}
	maps.Copy(config, d.settings.Config)
	maps.Copy(config, d.owned())
	maps.Copy(config, d.security())
	delete(config, bufferKey)
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(config)) {
		lines = append(lines, key+"="+ascii(config[key]))
	}
	return lines
}

// defaults are for the user to override.
func (d *driver) defaults() map[string]string {
	config := map[string]string{
		// A leader that falls silent is replaced after 4 s, and a follower has 30 s to sync.
		"tickTime":  "500",
		"syncLimit": "8",
		"initLimit": "60",
		// These keep an election that went wrong from costing a whole initLimit.
		"connectToLearnerMasterLimit":        "8",
		"leader.maxTimeToWaitForEpoch":       "2000",
		"cnxTimeout":                         "2000",
		"learner.closeSocketAsync":           "true", // closing TLS to a dead peer blocks
		"leader.closeSocketAsync":            "true",
		"tcpKeepAlive":                       "true",
		"observer.election.DelayMs":          "0",
		"fastleader.maxNotificationInterval": "1000",
		// Clients that dial all through an election would slow it with their handshakes.
		"netty.server.earlyDropSecureConnectionHandshakes": "true",
		// A leader then brings a follower up to date from memory or by a snapshot,
		// and never from old logs, which have a hole wherever it was sent one itself.
		"snapshotSizeFactor": "-1",
		// The limit is for each address, and a Service may give many clients the same.
		"maxClientCnxns":            "1000",
		"autopurge.purgeInterval":   "1",
		"autopurge.snapRetainCount": "3",
	}
	if d.Version == "3.9.3" {
		// It forgets what it was sent to catch up, and as leader would leave that out
		// of what it sends to others.
		config["forceSnapshotSync"] = "true"
	}
	if _, ticks := d.settings.Config["tickTime"]; !ticks {
		// These are ZooKeeper's with its usual tick, on which clients count.
		config["minSessionTimeout"], config["maxSessionTimeout"] = "4000", "40000"
	}
	return config
}

func (d *driver) owned() map[string]string {
	return map[string]string{
		// Otherwise a server without data votes, and can overwrite those that have it.
		"db.autocreate":         "false",
		"standaloneEnabled":     "false",
		"reconfigEnabled":       "true",
		"skipACL":               "no",
		"forceSync":             "yes",
		"admin.enableServer":    "false",
		"electionPortBindRetry": "0",
		// A seat's host leads to its Service, whose address no pod can listen on.
		"quorumListenOnAllIPs": strconv.FormatBool(d.ListenIP == ""),
		wordsKey:               strings.TrimSuffix(ownWords+","+d.settings.Config[wordsKey], ","),
	}
}

func (d *driver) security() map[string]string {
	config := map[string]string{"sslQuorum": "true", "sslQuorumReloadCertFiles": "true"}
	// ZooKeeper dials all of its peers alike, so a takeover gets from plain text to TLS by way of taking both.
	if d.Has(member.AcceptPlainFile) {
		config["portUnification"] = "true"
	}
	if d.plain || d.Has(member.DialPlainFile) {
		config["sslQuorum"] = "false"
	}
	stores := func(prefix, keys, trust, clientAuth string) {
		config[prefix+"keyStore.location"], config[prefix+"keyStore.type"] = d.scratch(keys), "PEM"
		config[prefix+"trustStore.location"], config[prefix+"trustStore.type"] = d.scratch(trust), "PEM"
		config[prefix+"clientAuth"] = clientAuth
		// ZooKeeper would look callers up in reverse DNS. The CA is the cluster's own.
		config[prefix+"hostnameVerification"] = "false"
	}
	stores("ssl.quorum.", peerKeystore, peerTruststore, "need")

	port := "clientPort"
	if d.ClientTLS != member.Disabled {
		port = "secureClientPort"
		config["serverCnxnFactory"] = "org.apache.zookeeper.server.NettyServerCnxnFactory"
		config["client.certReload"] = "true"
		stores("ssl.", serverKeystore, clientTruststore, map[member.ClientTLS]string{member.Mutual: "need", member.ServerOnly: "none"}[d.ClientTLS])
	}
	config[port] = strconv.Itoa(settings.ClientPort)
	if d.ListenIP != "" {
		config[port+"Address"] = d.ListenIP
	}
	return config
}

// ascii escapes the rest, because Java reads zoo.cfg as Latin-1.
func ascii(value string) string {
	var text strings.Builder
	for _, unit := range utf16.Encode([]rune(value)) {
		if unit < 0x80 {
			text.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String()
}
