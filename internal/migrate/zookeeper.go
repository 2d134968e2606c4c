package migrate

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// oldZooKeeper has the keys of zoo.cfg that a container sets: by its image's variables, in a script or in a file.
type oldZooKeeper struct {
	*container
	config settings
}

// zooVariables are those of the stock image and of Bitnami's, less the prefix ZOO_.
var zooVariables = map[string]string{
	"TICK_TIME": "tickTime", "INIT_LIMIT": "initLimit", "SYNC_LIMIT": "syncLimit", "PORT_NUMBER": "clientPort",
	"MAX_CNXNS": "maxCnxns", "MAX_CLIENT_CNXNS": "maxClientCnxns", "MAX_SESSION_TIMEOUT": "maxSessionTimeout",
	"PRE_ALLOC_SIZE": "preAllocSize", "SNAPCOUNT": "snapCount", "4LW_COMMANDS_WHITELIST": fourLetterWords,
	"AUTOPURGE_INTERVAL": "autopurge.purgeInterval", "AUTOPURGE_PURGEINTERVAL": "autopurge.purgeInterval",
	"AUTOPURGE_RETAIN_COUNT": "autopurge.snapRetainCount", "AUTOPURGE_SNAPRETAINCOUNT": "autopurge.snapRetainCount",
	"RECONFIG_ENABLED": "reconfigEnabled", "STANDALONE_ENABLED": "standaloneEnabled", "LISTEN_ALLIPS_ENABLED": "quorumListenOnAllIPs",
	"TLS_CLIENT_AUTH": "ssl.clientAuth", "TLS_QUORUM_ENABLE": "sslQuorum", "ENABLE_QUORUM_AUTH": "quorum.auth.enableSasl",
	"TLS_CLIENT_KEYSTORE_FILE": "ssl.keyStore.location", "TLS_CLIENT_TRUSTSTORE_FILE": "ssl.trustStore.location",
	"TLS_QUORUM_KEYSTORE_FILE": "ssl.quorum.keyStore.location", "TLS_QUORUM_TRUSTSTORE_FILE": "ssl.quorum.trustStore.location",
}

// scriptKey finds the keys that can be told from a script's own variables.
var scriptKey = regexp.MustCompile(`(?:^|[\s"']|-Dzookeeper\.)(tickTime|(?:init|sync)Limit|(?:min|max)SessionTimeout|max(?:Client)?Cnxns|snapCount|preAllocSize|` +
	`autopurge\.\w+|4lw\.commands\.whitelist|(?:reconfig|standalone)Enabled|(?:secureC|c)lientPort|sslQuorum|ssl\.clientAuth|skipACL)=([^\s"';>]+)`)

func readZooKeeper(c *container) oldStore {
	z := &oldZooKeeper{c, settings{}}
	if repository, _ := splitImage(c.field.At("image").Text()); path.Base(repository) != zooKeeper && !c.isBitnami() {
		c.missed("Its image is neither the stock one nor Bitnami's, so its variables are not known")
	}
	for _, name := range c.env.names() {
		if rest, ok := strings.CutPrefix(name, "ZOO_"); ok && zooVariables[rest] != "" {
			z.config.set(zooVariables[rest], c.env.take(name))
		} else if key, ok := strings.CutPrefix(name, "ZOO_CFG_"); ok && key != "EXTRA" && c.isBitnami() {
			z.config.set(strings.ReplaceAll(key, "_", "."), c.env.take(name))
		}
	}
	if secure := c.env["ZOO_TLS_CLIENT_ENABLE"]; secure.on() {
		c.env.take("ZOO_TLS_CLIENT_ENABLE").from.Map("spec.tls.client")
		z.config.set("secureClientPort", cmp.Or(c.env.take("ZOO_TLS_PORT_NUMBER"), setting{value: "3181"}))
	}
	extra := c.env.take("ZOO_CFG_EXTRA")
	extra.from.Omit(inParts)
	if z.readLines(extra.from, strings.Fields(extra.value)); extra.opaque && extra.value == "" {
		extra.from.Omit(unresolved)
		c.missed("ZOO_CFG_EXTRA was not seen")
	}
	// Bitnami's script only works out the server's ID.
	if len(c.words()) > 0 && !c.isBitnami() {
		c.missed(byScript)
	}
	for _, f := range c.words() {
		for _, match := range scriptKey.FindAllStringSubmatch(f.Text(), -1) {
			z.config.set(match[1], c.expand(f.Part(match[1]), match[2]))
		}
	}
	if text, mount := c.readFile("/conf/zoo.cfg", "/opt/bitnami/zookeeper/conf/zoo.cfg", "/opt/zookeeper/conf/zoo.cfg"); mount != nil {
		for _, key := range z.config.names() {
			z.config.take(key).from.Omit("the image ignores it when it has a zoo.cfg")
		}
		z.readLines(mount, strings.Split(text, "\n"))
	}
	return z
}

func (z *oldZooKeeper) readLines(from *ledger.Field, lines []string) {
	for _, line := range lines {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && !hasPrefix(key, "#", "!") {
			key = strings.TrimSpace(key)
			z.config.set(key, z.expand(from.Part(key), strings.TrimSpace(value)))
		}
	}
}

// clientPort is the secure one if there are two.
func (z *oldZooKeeper) clientPort() int32 {
	return cmp.Or(z.config["secureClientPort"].port(), z.config["clientPort"].port())
}

func (z *oldZooKeeper) convert(member.Series) {
	z.clients()
	if secure := z.config["sslQuorum"]; secure.on() {
		z.securePeers(z.certificates("ssl.quorum.", "quorum-certificates"))
		z.config.take("sslQuorum").from.Map("spec.bootstrap.fromCluster.peerCASecret")
	}
	z.membership()
	if z.env["ZOO_ENABLE_AUTH"].on() {
		z.warnOfSASL()
	}
	if !z.config["tickTime"].given() && (z.config["initLimit"].given() || z.config["syncLimit"].given()) {
		z.config.set("tickTime", setting{value: "2000"}) // the limits count in these, and Quorate's are shorter
	}
	for _, key := range z.config.names() {
		z.zooKeeperKey(key, z.config[key])
	}
	z.java(z.env)
}

func (z *oldZooKeeper) membership() {
	flags := z.env["JVMFLAGS"].value + " " + z.env["SERVER_JVMFLAGS"].value
	reconfig, standalone := z.config["reconfigEnabled"], z.config["standaloneEnabled"]
	alone := z.spec.Size() == 1 && !z.partial && (standalone.on() || !standalone.given())
	joins := reconfig.on() || strings.Contains(flags, "reconfigEnabled=true")
	templated := len(z.root.Get("spec.volumeClaimTemplates").Items()) > 0
	const how = "restart the old members with reconfigEnabled=true first. In Bitnami's image that is the variable ZOO_RECONFIG_ENABLED=yes."
	switch {
	case z.spec.Size() == 1 && (alone || !joins) && !templated && z.namedClaim() == "":
		z.warn("Its only server has no volume, and the operator will refuse it unless it runs with standaloneEnabled=false and reconfigEnabled=true. " +
			"Do not restart it: that would erase its data. Copy its nodes to a new cluster with a client instead.")
	case alone:
		z.warn("With one server it runs standalone, which the operator will refuse. Give it standaloneEnabled=false, reconfigEnabled=true and a list of servers first.")
	case joins:
	case !z.partial && !reconfig.opaque && !templated:
		z.before("It cannot be joined, and the operator refuses to copy from a StatefulSet that makes no volumes. So " + how)
	case !z.partial && !reconfig.opaque:
		z.foreseeCopy("It runs without reconfigEnabled=true")
		z.before("To avoid the copy, " + how)
	default:
		z.warn("Unless it runs with reconfigEnabled=true, it cannot be joined and is moved by copy. %s", aboutCopies)
	}
}

func (z *oldZooKeeper) clients() {
	secure, plain := z.config.take("secureClientPort"), z.config.take("clientPort")
	if !secure.given() {
		z.settle(nil, "spec.tls.client")
		plain.from.Map("spec.bootstrap.fromCluster.clientPort")
		return
	}
	secure.from.Map("spec.bootstrap.fromCluster.clientPort, spec.tls.client")
	if plain.from.Omit("Quorate has one port for clients"); plain.given() {
		z.warnOfPlainClients()
	}
	mode, demand := v1alpha1.TLSMutual, z.config.take("ssl.clientAuth")
	switch demand.from.Map("spec.tls.client"); strings.ToLower(demand.value) {
	case "none":
		mode = v1alpha1.TLSServerOnly
	case "want":
		z.warn("It asks clients for a certificate and lets them in without. The operator takes that for Mutual, which locks out those that have none.")
	}
	z.secureClients(mode, z.certificates("ssl.", "client-certificates"))
}

// certificates looks for PEM, since Java's key stores are of no use. Bitnami's chart makes those from a volume of a fixed name.
func (z *oldZooKeeper) certificates(prefix, volume string) certificates {
	candidates := []string{z.volume(volume).Get("secret.secretName").Text(), z.locate(z.config[prefix+"keyStore.location"].value).secret.secret}
	if mounted := z.mountedSecrets(); len(mounted) == 1 {
		candidates = append(candidates, mounted[0])
	}
	for _, name := range candidates {
		if data := z.near.secret(name); data[tlsCert] != nil && data[tlsKey] != nil {
			c := standardPair(name)
			if data[caCert] != nil {
				c.ca = keyRef{name, caCert}
			}
			return c
		}
	}
	return certificates{}
}

func (c *container) mountedSecrets() (names []string) {
	for _, m := range c.field.At("volumeMounts").Items() {
		if name := c.volume(m.At("name").Text()).Get("secret.secretName").Text(); name != "" {
			names = append(names, name)
		}
	}
	return names
}
