package migrate

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/migrate/documents"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// oldEtcd has the flags that a container gives etcd: as variables, as arguments, in a script or in a file.
type oldEtcd struct {
	*container
	flags settings
}

// bitnamiOwn are variables of that image's scripts which look like flags.
var bitnamiOwn = regexp.MustCompile(`^ETCD_(ROOT_PASSWORD.*|ON_K8S|CLUSTER_DOMAIN|START_FROM_SNAPSHOT|DISASTER_RECOVERY|INIT_SNAPSHOT.*|SNAPSHOTS_DIR|SNAPSHOT_HISTORY_LIMIT)$`)

var (
	flagWord = regexp.MustCompile(`(?s)^--?([a-z][-a-z0-9]{1,99})(?:=(.*))?$`)
	// etcdCall is a command in a script, whose continued lines have been joined.
	etcdCall = regexp.MustCompile(`(?m)(?:^|[\s/;&])etcd[ \t]+(-[^\n;&|]*)`)
)

func readEtcd(c *container) oldStore {
	e := &oldEtcd{c, settings{}}
	for _, name := range c.env.names() {
		if flag, ok := strings.CutPrefix(name, "ETCD_"); ok && !bitnamiOwn.MatchString(name) {
			e.flags.set(strings.ReplaceAll(strings.ToLower(flag), "_", "-"), c.env.take(name))
		}
	}
	var args []setting
	for _, f := range c.words() {
		if text := f.Text(); strings.HasPrefix(text, "-") || !strings.ContainsAny(text, " \n") && !strings.HasSuffix(text, ".sh") {
			args = append(args, c.expand(f, text))
		} else {
			e.readScript(f)
		}
	}
	if len(args) > 0 && slices.Contains([]string{"sh", "bash", "ash"}, path.Base(args[0].value)) {
		args = nil // they are the shell's
	} else if len(args) > 0 && !strings.HasPrefix(args[0].value, "-") && path.Base(args[0].value) != etcd {
		c.missed(byScript)
	}
	e.readArgs(args, nil)
	if file := e.flags["config-file"]; file.given() {
		if !e.readConfig(file.value) {
			c.missed("etcd takes all its settings from a file that was not read")
		}
	} else if c.isBitnami() {
		e.readConfig("/opt/bitnami/etcd/conf/etcd.yaml", "/opt/bitnami/etcd/conf/etcd.conf.yml")
	}
	return e
}

func (e *oldEtcd) readScript(f *ledger.Field) {
	e.missed(byScript)
	for _, call := range etcdCall.FindAllStringSubmatch(strings.NewReplacer("\\\r\n", " ", "\\\n", " ", `"`, "", "'", "").Replace(f.Text()), -1) {
		var args []setting
		for word := range strings.FieldsSeq(call[1]) {
			args = append(args, e.expand(nil, word))
		}
		e.readArgs(args, f)
	}
}

// readArgs takes --flag=value, --flag value and --flag. Those of a script become parts of it.
func (e *oldEtcd) readArgs(args []setting, script *ledger.Field) {
	for i := 0; i < len(args); i++ {
		match := flagWord.FindStringSubmatch(args[i].value)
		if match == nil {
			continue
		}
		s := setting{from: cmp.Or(args[i].from, script.Part("--"+match[1])), value: match[2], opaque: args[i].opaque}
		switch {
		case strings.Contains(args[i].value, "="):
		case i+1 < len(args) && !strings.HasPrefix(args[i+1].value, "-"):
			i++
			s.value, s.opaque = args[i].value, args[i].opaque
			args[i].from.Follow(s.from)
		default:
			s.value = "true"
		}
		e.flags.set(match[1], s)
	}
}

// readConfig replaces the flags, as etcd does.
func (e *oldEtcd) readConfig(files ...string) bool {
	text, mount := e.readFile(files...)
	values, _ := documents.Decode([]byte(text))
	if len(values) == 0 {
		return false
	}
	config, ok := values[0].(map[string]any)
	if !ok {
		return false
	}
	for _, name := range e.flags.names() {
		e.flags.take(name).from.Omit("etcd ignores all else when it has a configuration file")
	}
	var read func(prefix string, config map[string]any)
	read = func(prefix string, config map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(config)) {
			switch value := config[key].(type) {
			case nil:
			case map[string]any:
				read(map[string]string{"peer-transport-security": "peer-"}[key], value)
			case []any:
				items := make([]string, len(value))
				for i, item := range value {
					items[i] = fmt.Sprint(item)
				}
				e.flags.set(prefix+key, setting{from: mount.Part(prefix + key), value: strings.Join(items, ",")})
			default:
				// The file has durations in nanoseconds, which flags do not take.
				_, isNumber := value.(int64)
				if part := mount.Part(prefix + key); isNumber && durationKey.MatchString(key) {
					e.flags.set(prefix+key, setting{from: part, value: fmt.Sprint(value, "ns")})
				} else {
					e.flags.set(prefix+key, setting{from: part, value: fmt.Sprint(value)})
				}
			}
		}
	}
	read("", config)
	return true
}

var durationKey = regexp.MustCompile(`^(grpc-keepalive-.*|.*-(time|duration)|.*(batch|sleep|notify)-interval)$`)

var listenURL = regexp.MustCompile(`^\s*(https?)://(.*?)(?::(\d+))?/?\s*$`)

// listeners has the first port of each scheme in a list of URLs that other pods can reach.
func listeners(urls setting) map[string]int32 {
	ports := map[string]int32{}
	for url := range strings.SplitSeq(urls.value, ",") {
		if m := listenURL.FindStringSubmatch(url); m != nil && !slices.Contains([]string{"localhost", "127.0.0.1", "[::1]"}, m[2]) {
			ports[m[1]] = cmp.Or(ports[m[1]], setting{value: m[3]}.port())
		}
	}
	return ports
}

// listener is the secure one if there are two.
func listener(urls setting) (scheme string, port int32) {
	ports := listeners(urls)
	for _, scheme := range []string{"https", "http"} {
		if port, ok := ports[scheme]; ok {
			return scheme, port
		}
	}
	return "", 0
}

func (e *oldEtcd) clientPort() int32 {
	_, port := listener(e.flags["listen-client-urls"])
	return port
}

func (e *oldEtcd) convert(runs member.Series) {
	e.clients()
	if joinable(runs) {
		e.peers()
	}
	e.login()
	quota := e.flags.take("quota-backend-bytes")
	if bytes, err := strconv.ParseInt(quota.value, 10, 64); err == nil && bytes != 0 {
		e.etcd().Quota = e.bounded(*resource.NewQuantity(cmp.Or(max(bytes, 0), 1<<50), resource.BinarySI), "spec.etcd.quota", "1Mi", "1Pi")
		quota.from.Map("spec.etcd.quota")
	} else if quota.from.Omit("it gives no size, so the default holds"); quota.given() && err != nil {
		e.warn("Its quota could not be read. Set spec.etcd.quota by hand.")
	}
	e.metrics(e.flags.take("metrics"))
	e.compaction(e.flags.take("auto-compaction-mode"), e.flags.take("auto-compaction-retention"))
	for _, name := range e.flags.names() {
		e.etcdFlag(name, e.flags[name])
	}
	if e.isBitnami() {
		e.warn("Run no helm upgrade from the start of the takeover on: the upgrade job of newer Bitnami charts removes every member that it does not know.")
	}
}

// secured reads the flags of one port, which for peers have a prefix.
func (e *oldEtcd) secured(urls, prefix string) (c certificates, secure bool) {
	scheme, _ := listener(e.flags[urls])
	secure = scheme == "https" || scheme == "" && (e.flags[prefix+"cert-file"].given() || e.flags[prefix+"auto-tls"].on())
	at := func(flag string) keyRef { return e.locate(e.flags[prefix+flag].value).secret }
	return certificates{cert: at("cert-file"), key: at("key-file"), ca: at("trusted-ca-file")}, secure
}

func (e *oldEtcd) clients() {
	c, secure := e.secured("listen-client-urls", "")
	if len(listeners(e.flags["listen-client-urls"])) > 1 {
		e.warnOfPlainClients()
	}
	e.settle(e.flags.take("listen-client-urls").from, "spec.tls.client")
	if !secure {
		return
	}
	// A CA to trust is enough to make etcd demand certificates.
	mode := v1alpha1.TLSServerOnly
	if e.flags["client-cert-auth"].on() || e.flags["trusted-ca-file"].given() {
		mode = v1alpha1.TLSMutual
	}
	if !e.flags["cert-file"].given() && e.flags["auto-tls"].on() {
		e.warn("Each old member has made its own certificate, which the operator will refuse since no CA vouches for it. Give them one from a CA first.")
	}
	e.flags.take("client-cert-auth").from.Map("spec.tls.client")
	if e.secureClients(mode, c); e.spec.TLS.ServerSecret != "" {
		e.flags.take("cert-file").from.Map("spec.tls.serverSecret")
		e.flags.take("key-file").from.Map("spec.tls.serverSecret")
		e.flags.take("trusted-ca-file").from.Map("spec.tls.clientCASecret")
	}
}

func (e *oldEtcd) peers() {
	advertised := e.flags["initial-advertise-peer-urls"]
	if scheme, _ := listener(advertised); scheme == "" && advertised.given() && !advertised.opaque {
		e.foreseeCopy("Its member is listed at an address that no other pod can reach")
		return
	}
	switch c, secure := e.secured("listen-peer-urls", "peer-"); {
	case secure && !e.flags["peer-cert-file"].given() && e.flags["peer-auto-tls"].on():
		e.foreseeCopy("Its peers use TLS with certificates from no CA")
	case secure:
		if e.securePeers(c); e.spec.Predecessor().PeerCASecret != "" {
			e.flags.take("peer-trusted-ca-file").from.Map("spec.bootstrap.fromCluster.peerCASecret")
		}
	}
}

// login goes by Bitnami's variables, which turn authentication on. Nothing else in a pod proves that it is.
func (e *oldEtcd) login() {
	const to, variable, key = "spec.etcd.rootPasswordSecret", "ETCD_ROOT_PASSWORD", corev1.BasicAuthPasswordKey
	password, file := e.env.take(variable), e.env.take(variable+"_FILE")
	if password.from.Omit(ledger.Empty); file.given() {
		password.from.Omit(overridden)
		password = setting{from: file.from, opaque: true, secret: e.locate(file.value).secret}
	} else {
		file.from.Omit(ledger.Empty)
	}
	secret := &e.etcd().RootPasswordSecret
	switch {
	case password.secret.known():
		*secret = e.secretWith("root", "root's password", password.secret.secret, copied{to: key, from: password.secret.key})
		password.from.Map(to)
	case password.given():
		*secret = e.newSecret("root")
		if password.from.Omit(mayBeSecret); password.from != file.from && e.isLiteral(password.from) {
			e.secretFromLiteral(*secret, key, "containers", e.field.At("name").Text(), corev1.EnvVar{Name: variable, Value: password.from.At("value").Text()})
		} else {
			e.before(fmt.Sprintf("Put root's password in Secret %s, under the key %s and with no line break after it.", *secret, key))
		}
	case e.env["ETCDCTL_USER"].given():
		e.env.take("ETCDCTL_USER").from.Omit(mayBeSecret)
		e.warn("Its tools log in, which they can also do with authentication off. If it is on, put root's password in a Secret under the key %s, and name that in %s.", key, to)
	}
}
