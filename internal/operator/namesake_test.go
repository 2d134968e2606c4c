package operator

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/internal/store/zookeeper/zookeeperkind"
)

func TestANamesakeHoldsTheNameByWhatItResumesFrom(t *testing.T) {
	other := testPass().build
	other.Kind = zookeeperkind.Kind{}
	secret := func(name string) client.Object {
		return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: other.Selector()}}
	}
	going, copied := other.Claim(0), other.Claim(0)
	going.DeletionTimestamp, copied.Name = new(metav1.Now()), "main-0-copy"

	for name, tc := range map[string]struct {
		theirs   []client.Object
		ownClaim bool
		holder   string
	}{
		"its record":                {theirs: []client.Object{other.Claim(0), other.Record(nil)}, holder: "ConfigMap main-state"},
		"its volumes":               {theirs: []client.Object{other.Claim(2), other.Claim(1)}, holder: "PersistentVolumeClaim main-1"},
		"a CA":                      {theirs: []client.Object{secret("main-agent-ca")}, holder: "Secret main-agent-ca"},
		"what is being deleted":     {theirs: []client.Object{going, other.ClientService(true)}},
		"a user's copies":           {theirs: []client.Object{copied, secret("main-client-copy")}},
		"a volume beside one's own": {theirs: []client.Object{other.Claim(1)}, ownClaim: true},
	} {
		p := testPass()
		p.objects.namesakes = tc.theirs
		if tc.ownClaim {
			p.objects.claims = shelf[*corev1.PersistentVolumeClaim]{"main-0": p.build.Claim(0)}
		}
		usable, err := p.readRecord(t.Context())
		if free := tc.holder == ""; err != nil || usable != free || (len(p.obstacles) == 0) != free {
			t.Errorf("%s: usable is %t, with the error %v and the obstacles %v; want %t", name, usable, err, p.obstacles, free)
		}
		want := tc.holder + " belongs to the ZooKeeperCluster main"
		for _, got := range p.obstacles {
			if got.Reason != NameConflict || !strings.HasPrefix(got.Detail, want) {
				t.Errorf("%s: got %v, want NameConflict: %s", name, got, want)
			}
		}
	}
}
