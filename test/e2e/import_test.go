//go:build lab

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate"
	"github.com/quorate-dev/quorate/test/rig"
)

// A user does as the command says, and nothing else.
func TestImportAndDoAsItSays(t *testing.T) {
	t.Parallel()
	for name, old := range map[string]rig.Old{"password": rig.LikeBitnami, "secured": rig.SecuredEtcd, "zookeeper": rig.PlainZooKeeper} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			k := newTakeover(t, old)
			said := k.quorate("import", "statefulset/"+old.Name, "--name=main", "--output=json").says()
			var imported struct{ Reports []migrate.Report }
			if k.must(json.Unmarshal([]byte(said), &imported)); len(imported.Reports) != 1 {
				t.Fatalf("want one report in %s", said)
			}
			home := t.TempDir()
			if old.TLS { // the user has the CA's files
				var ca corev1.Secret
				k.must(env.Kube.Get(k.ctx, k.Key("old-ca"), &ca))
				k.must(os.WriteFile(filepath.Join(home, "ca.crt"), ca.Data[corev1.TLSCertKey], 0o600))
				k.must(os.WriteFile(filepath.Join(home, "ca.key"), ca.Data[corev1.TLSPrivateKeyKey], 0o600))
			}
			for _, step := range imported.Reports[0].Before {
				for _, command := range step.Commands {
					shell := k.terminal("bash", "-o", "pipefail", "-ec", command)
					shell.Dir = home
					k.invoke(shell).says()
				}
			}
			k.invoke(k.terminal("kubectl", "apply", "--filename=-")).answering(said).says("main created")
			if told := regexp.MustCompile(`set spec.bootstrap.fromCluster.peerCASecret to ([\w-]+)`).FindStringSubmatch(said); told != nil {
				k.refuses("DowntimeNeeded", "peerCASecret")
				k.update(func(s rig.Spec) { s.Bootstrap.FromCluster.PeerCASecret = v1alpha1.ObjectName(told[1]) })
			}
			k.verifyTakenOver(false)
		})
	}
}
