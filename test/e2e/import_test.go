//go:build lab

package e2e

import (
	"encoding/json"
	"testing"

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
			for _, step := range imported.Reports[0].Before {
				for _, command := range step.Commands {
					k.invoke(k.terminal("bash", "-o", "pipefail", "-ec", command)).says()
				}
			}
			k.invoke(k.terminal("kubectl", "apply", "--filename=-")).answering(said).says("main created")
			k.verifyTakenOver(false)
		})
	}
}
