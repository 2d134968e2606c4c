package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

var (
	// insideKubeconfig is for the lab's own processes, which reach the API server directly.
	insideKubeconfig  = statePath("etc", "kubeconfig")
	servingCert       = statePath("etc", "serving.crt")
	servingKey        = statePath("etc", "serving.key")
	serviceAccountKey = statePath("etc", "service-account.key")
	tokenFile         = statePath("etc", "tokens.csv")
	auditPolicyFile   = statePath("etc", "audit.yaml")
)

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
`

// writeCredentials makes the API server's keys and the kubeconfigs, one of
// which points at the given loopback address.
func (l *Lab) writeCredentials(loopback string) error {
	certPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("kubernetes",
		[]net.IP{net.ParseIP("127.0.0.1"), net.ParseIP(hubIP), net.ParseIP(apiServiceIP)},
		[]string{"kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc." + l.state.Domain})
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	token := rand.Text()
	for path, content := range map[string][]byte{
		servingCert:       certPEM,
		servingKey:        keyPEM,
		serviceAccountKey: signingKey,
		tokenFile:         []byte(token + ",admin,admin,system:masters\n"),
	} {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return err
		}
	}
	for path, address := range map[string]string{insideKubeconfig: apiAddress, l.Kubeconfig(): loopback} {
		err := clientcmd.WriteToFile(clientcmdapi.Config{
			Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: "https://" + address, CertificateAuthorityData: certPEM}},
			AuthInfos:      map[string]*clientcmdapi.AuthInfo{"admin": {Token: token}},
			Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "admin"}},
			CurrentContext: "lab",
		}, path)
		if err != nil {
			return err
		}
	}
	// Whoever ran sudo gets to use kubectl without it.
	if uid, err := strconv.Atoi(os.Getenv("SUDO_UID")); err == nil {
		return os.Chown(l.Kubeconfig(), uid, -1)
	}
	return nil
}

func (l *Lab) startAPIServer(ctx context.Context) error {
	if err := os.WriteFile(auditPolicyFile, []byte(auditPolicy), 0o600); err != nil {
		return err
	}
	err := l.spawnInHub("etcd", "--data-dir", statePath("etcd"), "--unsafe-no-fsync", "--log-level", "warn",
		"--listen-client-urls", "http://127.0.0.1:2379", "--advertise-client-urls", "http://127.0.0.1:2379")
	if err != nil {
		return err
	}
	// An API server that finds no etcd backs off for a second.
	if err := await(ctx, "etcd", l.accepts("127.0.0.1:2379")); err != nil {
		return err
	}
	return l.spawnInHub("kube-apiserver",
		"--etcd-servers=http://127.0.0.1:2379",
		"--advertise-address="+hubIP,
		"--service-cluster-ip-range="+serviceCIDR,
		"--tls-cert-file="+servingCert,
		"--tls-private-key-file="+servingKey,
		"--token-auth-file="+tokenFile,
		"--authorization-mode=RBAC",
		"--service-account-key-file="+serviceAccountKey,
		"--service-account-signing-key-file="+serviceAccountKey,
		"--service-account-issuer=https://kubernetes.default.svc."+l.state.Domain,
		"--kubelet-preferred-address-types=InternalIP",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		"--audit-policy-file="+auditPolicyFile,
		"--audit-log-path="+l.AuditLog(),
		"--audit-log-maxsize=10000",
		"--profiling=false")
}

func (l *Lab) awaitAPIServer(ctx context.Context) error {
	return await(ctx, "kube-apiserver", func(ctx context.Context) error {
		return l.client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error()
	})
}

func (l *Lab) startControllers() error {
	common := []string{"--kubeconfig=" + insideKubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=1000"}
	return errors.Join(
		l.spawnInHub("kube-scheduler", common...),
		l.spawnInHub("kube-controller-manager", append(common,
			"--service-account-private-key-file="+serviceAccountKey,
			"--root-ca-file="+servingCert,
			"--flex-volume-plugin-dir="+statePath("etc", "flex"),
			"--node-monitor-period=2s",
			fmt.Sprint("--node-monitor-grace-period=", NodeGracePeriod))...))
}

func proxyArgs(n node) []string {
	return []string{
		"--kubeconfig=" + insideKubeconfig, "--hostname-override=" + n.name(), "--cluster-cidr=" + podCIDR,
		"--proxy-mode=nftables", "--oom-score-adj=0",
		// Zero leaves the machine-wide connection tracking limits alone.
		"--conntrack-max-per-core=0",
		"--iptables-min-sync-period=100ms", "--kube-api-qps=100", "--kube-api-burst=200",
	}
}

// startHubProxy gives the hub Service rules of its own, so that a test's
// clients depend on no node. kube-proxy waits for a Node object to call its
// own, so this one borrows the first node's name.
func (l *Lab) startHubProxy(ctx context.Context) error {
	if err := l.spawnInHub("kube-proxy", proxyArgs(1)...); err != nil {
		return err
	}
	return await(ctx, "kube-proxy", l.accepts(apiServiceIP+":443"))
}
