package etcd

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/internal/store/etcd/settings"
	"github.com/quorate-dev/quorate/test/lab/etcdbin"
	"github.com/quorate-dev/quorate/test/seat"
)

func podOptions() store.Options {
	return store.Options{
		Config:  member.Config{Seat: "main-0", Host: "main-0.test.svc", Incarnation: "one", Version: "3.6.17", ClientTLS: member.Mutual},
		DataDir: "/data",
		TLSDir:  "/tls",
	}
}

func TestOwnedFlagsAreThoseOfTheResource(t *testing.T) {
	source, err := os.ReadFile("../../../api/v1alpha1/etcd.go")
	must(t, err)
	var want []string
	for _, rule := range regexp.MustCompile(`rule="!?self\.(?:all|exists)\(k, k\.matches\('([^']*)'`).FindAllSubmatch(source, -1) {
		want = append(want, string(rule[1]))
	}
	got := []string{flagName}
	for _, owned := range ownedFlags {
		got = append(got, owned.pattern)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the rules differ (-resource +driver):\n%s", diff)
	}
}

func TestEveryFlagThatTheDriverSetsIsOwned(t *testing.T) {
	o := podOptions()
	o.Settings = []byte(`{"quotaBytes":1,"compactionMode":"Revision","compactionRetention":"1","extensiveMetrics":true}`)
	s, err := New(o)
	must(t, err)
	d := s.(*driver)
	for _, flag := range slices.Concat(d.flags, d.listenFlags(), d.bootstrapFlags("new", nil)) {
		name, _, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		o.Settings, _ = json.Marshal(settings.Settings{Flags: map[string]string{name: "1"}})
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), name+" is owned by Quorate") {
			t.Errorf("New with the flag %s = %v, want it refused as owned", name, err)
		}
	}
}

func TestNewRefusesWhatCouldNeverWork(t *testing.T) {
	for want, spoil := range map[string]func(*store.Options){
		"needs a seat":           func(o *store.Options) { o.Seat = "" },
		"not a host name":        func(o *store.Options) { o.Host = "a,b=https://c" },
		"not an IP address":      func(o *store.Options) { o.ListenIP = "here" },
		"mode of client TLS":     func(o *store.Options) { o.ClientTLS = "" },
		"read etcd's settings":   func(o *store.Options) { o.Settings = []byte(`[`) },
		"mode of compaction":     func(o *store.Options) { o.Settings = []byte(`{"compactionMode":"Often"}`) },
		"not the name of a flag": func(o *store.Options) { o.Settings = []byte(`{"flags":{"-name":"x"}}`) },
		"control character":      func(o *store.Options) { o.Settings = []byte(`{"flags":{"cors":"a\nb"}}`) },
	} {
		o := podOptions()
		spoil(&o)
		if _, err := New(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New = %v, want %q", err, want)
		}
	}
}

func TestAPodListensEverywhereAndDialsLoopback(t *testing.T) {
	s, err := New(podOptions())
	must(t, err)
	d := s.(*driver)
	flags := slices.Concat(d.flags, d.listenFlags(), d.bootstrapFlags("new", member.List{{Host: d.Host}}))
	for _, want := range []string{
		"--listen-client-urls=https://0.0.0.0:2379",
		"--listen-peer-urls=https://0.0.0.0:2380",
		"--listen-metrics-urls=http://0.0.0.0:2381",
		"--advertise-client-urls=https://main-0.test.svc:2379",
		"--initial-advertise-peer-urls=https://main-0.test.svc:2380",
	} {
		if !slices.Contains(flags, want) {
			t.Errorf("got the flags %q, want %q among them", flags, want)
		}
	}
	if got, want := d.Local(settings.ClientPort), "127.0.0.1:2379"; got != want {
		t.Errorf("dials %s, want %s", got, want)
	}
}

func TestSettingsReachEtcd(t *testing.T) {
	eachVersion(t, func(t *testing.T, c *cluster) {
		c.settings.QuotaBytes, c.settings.ExtensiveMetrics = 3_000_000, true
		c.settings.CompactionMode, c.settings.CompactionRetention = settings.Periodic, "1h30m0s"
		c.setFlags(map[string]string{"snapshot-count": "1234"})
		n := c.found(1)[0]

		response, err := http.Get("http://" + c.Host(0) + ":2381/metrics")
		must(t, err)
		defer response.Body.Close()
		metrics, err := io.ReadAll(response.Body)
		must(t, err)
		log, err := os.ReadFile(n.driver.Log.(*os.File).Name())
		must(t, err)
		for _, want := range []string{
			"etcd_server_quota_backend_bytes 3e+06", "grpc_server_handling_seconds_bucket",
			`"auto-compaction-mode":"periodic"`, `"auto-compaction-retention":"1h30m0s"`, `"snapshot-count":1234`,
		} {
			if !strings.Contains(string(metrics)+string(log), want) {
				t.Errorf("neither etcd's metrics nor its log show %s", want)
			}
		}
	})
}

func TestEtcdComesFromThePathAndIgnoresItsVariables(t *testing.T) {
	bin, err := etcdbin.Dir(t.Context(), etcdbin.Default)
	must(t, err)
	t.Setenv("PATH", "")
	t.Setenv("ETCD_NAME", "other") // fatal, beside --name
	c := seat.NewCluster(t)
	n := seat.NewNode(t, c.Seat(0), New)
	order := store.Start{Mode: store.Found, Members: c.Members(1)}
	if _, err := n.Driver.Start(t.Context(), order); err == nil || !strings.Contains(err.Error(), "not found") {
		t.Fatalf("Start without etcd = %v, want it not found", err)
	}
	t.Setenv("PATH", bin)
	n.Start(order)
	n.AwaitQuorum()
}
