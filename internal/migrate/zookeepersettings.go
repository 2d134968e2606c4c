package migrate

import (
	"strings"

	"github.com/quorate-dev/quorate/api/v1alpha1"
)

const fourLetterWords = "4lw.commands.whitelist"

func (d *draft) zooKeeper() *v1alpha1.ZooKeeper {
	return &d.cluster.(*v1alpha1.ZooKeeperCluster).Spec.ZooKeeper
}

// trySetting keeps a change unless the operator's own check refuses it, and then returns the reason.
func (d *draft) trySetting(change func(*v1alpha1.ZooKeeper)) string {
	before := d.zooKeeper().DeepCopy()
	change(d.zooKeeper())
	_, err := d.kind.Settings(d.cluster)
	if err == nil {
		return ""
	}
	*d.zooKeeper() = *before
	if _, why, owned := strings.Cut(err.Error(), " is Quorate's: "); owned {
		return "Quorate owns it: " + why
	}
	_, why, _ := strings.Cut(err.Error(), ": ")
	return why
}

// noteOwned warns of a setting that Quorate refuses, and whose loss clients or peers would notice.
func (d *draft) noteOwned(key string, s setting) {
	switch {
	case key == "skipACL" && s.on():
		d.warnOfACLs()
	case key == "sessionRequireClientSASLAuth" && s.on(), key == "enforce.auth.enabled" && s.on(), key == "requireClientAuthScheme", strings.HasSuffix(key, "java.security.auth.login.config"):
		d.warnOfSASL()
	case strings.HasPrefix(key, "quorum.auth.") && s.on():
		d.warnOfPeerSASL()
	case key == "secureClientPort" && s.given():
		d.warn("It serves clients with TLS too, and only the plain port is taken over. To take the other instead, set spec.tls and spec.bootstrap.fromCluster.clientPort.")
	case key == "sslQuorum" && s.on() && d.spec.Predecessor().PeerCASecret == "":
		d.securePeers(certificates{})
	}
}

func (d *draft) warnOfACLs() {
	d.warn("It runs with skipACL=yes, and Quorate enforces ACLs. A client that has been passing over one is locked out of that znode; check them with getAcl first.")
}

func (d *draft) warnOfSASL() {
	d.warn("Its clients log in, and the new members get none of its users. SASL needs a JAAS file, mounted through spec.podTemplate and named in spec.zookeeper.jvmOptions.")
}

func (d *draft) warnOfPeerSASL() {
	d.warn("Its peers log in to each other by SASL, which the new members cannot. Turn that off first.")
}

func (d *draft) zooKeeperKey(key string, s setting) {
	const to = "spec.zookeeper.config"
	if key == fourLetterWords {
		s.value = strings.ReplaceAll(s.value, " ", "")
	}
	d.noteOwned(key, s)
	// The key is judged first, so that one which Quorate owns is not taken for a secret to move.
	why := d.trySetting(func(z *v1alpha1.ZooKeeper) { put(&z.Config, key, "") })
	delete(d.zooKeeper().Config, key)
	switch {
	case why != "":
	case strings.HasPrefix(key, "metricsProvider."):
		why = "Quorate serves metrics on a port of its own"
	case strings.HasPrefix(key, "quorum.auth."):
		why = "Quorate's peers know each other by their certificates"
	case key == "autopurge.purgeInterval" && s.value == "0":
		why = "it would let the volume fill up; Quorate purges each hour"
	case s.opaque:
		why = unresolved
		d.warn("The value of ZooKeeper's %s is known only inside the pod. Add it to %s by hand.", key, to)
	case s.value == "":
		why = "it is empty"
	case looksSecret(key, s.value):
		why = d.withhold(s.from)
	default:
		why = d.trySetting(func(z *v1alpha1.ZooKeeper) { put(&z.Config, key, v1alpha1.ConfigValue(s.value)) })
	}
	if why != "" {
		s.from.Omit(why)
	} else if s.from.Map(to); s.from == nil {
		d.settle(nil, to+"["+key+"]")
	}
}
