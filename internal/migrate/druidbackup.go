package migrate

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/migrate/ledger"
)

// provider is one of etcd-druid's, as an archive reaches it.
type provider struct {
	scheme string
	// keys are empty if the old credentials are of no use.
	keys      []copied
	pathStyle bool
	caveat    string
}

func providerCalled(name string) (provider, bool) {
	id, key := copied{to: "AWS_ACCESS_KEY_ID", from: "accessKeyID"}, copied{to: "AWS_SECRET_ACCESS_KEY", from: "secretAccessKey"}
	s3 := []copied{id, key, {"AWS_REGION", "region", true}, {"AWS_ENDPOINT_URL", "endpoint", true}}
	switch strings.ToLower(name) {
	case "aws", "s3", "stackit":
		return provider{scheme: "s3", keys: s3}, true
	case "dell", "ecs", "openshift", "ocs":
		return provider{"s3", s3, true, "AWS_ENDPOINT_URL in the new Secret must start with https://, and a CA of your own goes in spec.backup.caSecret."}, true
	case "alicloud", "oss":
		key.from = "accessKeySecret"
		return provider{"s3", []copied{id, key, {to: "AWS_ENDPOINT_URL", from: "storageEndpoint"}}, false,
			"Quorate reaches OSS through its S3 API. AWS_ENDPOINT_URL in the new Secret must start with https://, and AWS_REGION must be added."}, true
	case "openstack", "swift":
		return provider{scheme: "s3", pathStyle: true, caveat: "Quorate reaches Swift only through its S3 API, which takes EC2 credentials."}, true
	case "gcp", "gcs":
		return provider{scheme: "gs", keys: []copied{{to: "serviceaccount.json", from: "serviceaccount.json"}}}, true
	case "azure", "abs":
		return provider{scheme: "azblob", keys: []copied{{to: "AZURE_STORAGE_ACCOUNT", from: "storageAccount"}, {to: "AZURE_STORAGE_KEY", from: "storageKey"}}}, true
	case "local":
		return provider{scheme: "pvc"}, true
	}
	return provider{}, false
}

var (
	bucketForm = regexp.MustCompile(`^[a-z0-9]([-a-z0-9._]{0,220}[a-z0-9])?$`)
	prefixForm = regexp.MustCompile(`^(/[-\w.=+]+)+$`)
	// An endpoint with more than this may have a login in it.
	endpointForm = regexp.MustCompile(`^https?://[-\w.:\[\]]{1,200}(/[-\w./]{0,100})?$`)
)

func (d *draft) druidBackup(f *ledger.Field) {
	store := f.At("store")
	p, known := providerCalled(store.At("provider").Text())
	why := ""
	switch {
	case store.At("provider").Text() == "":
		why = "the source has no store for backups"
	case !known:
		why = "the provider of its store is not known"
	case p.scheme != "pvc" && !bucketForm.MatchString(store.At("container").Text()):
		why = "its store has no container with a bucket's name"
	}
	if why != "" {
		f.Omit(why)
		d.warn("The new cluster has no backups, since %s. spec.backup adds them.", why)
		return
	}
	b := &v1alpha1.Backup{Location: d.druidLocation(store, p)}
	d.spec.Backup = b
	var snapshots cron.Schedule
	b.Schedule, snapshots = d.schedule(f.At("fullSnapshotSchedule"), "spec.backup.schedule")
	b.FlushSize = d.size(f.At("deltaSnapshotMemoryLimit"), "spec.backup.flushSize", "100Mi", "1Ki", "1Gi")
	b.Resources = d.resources(f.At("resources"), "spec.backup.resources")
	if !b.Resources.Limits.Memory().IsZero() {
		d.warn("A drill runs etcd in the archiver's container, so the memory limit in spec.backup.resources must allow for that.")
	}
	if period := f.At("deltaSnapshotPeriod"); duration(period, time.Second) < time.Second {
		period.Omit("it turns delta snapshots off, and Quorate always archives changes")
	} else {
		b.FlushPeriod = spell(min(duration(period, 20*time.Second), time.Hour))
		d.settle(period, "spec.backup.flushPeriod")
	}

	compression := f.At("compression")
	switch policy := compression.At("policy").Text(); {
	case !compression.At("enabled").Bool(true):
		b.Compression = v1alpha1.CompressionNone
	case policy == "" || policy == "gzip":
		b.Compression = v1alpha1.CompressionGzip
	default:
		b.Compression = v1alpha1.CompressionZstd
		compression.At("policy").Omit("Quorate has Zstd in its place")
	}
	d.settle(compression, "spec.backup.compression")
	d.druidRetention(f, snapshots)
}

// druidLocation puts the new prefix before the old, since etcd-druid lists and prunes whatever begins with its own.
func (d *draft) druidLocation(store *ledger.Field, p provider) (l v1alpha1.Location) {
	const longestPrefix = 300
	prefix := path.Clean("/" + store.At("prefix").Text())
	if !prefixForm.MatchString(prefix) || len(prefix) > longestPrefix {
		prefix = path.Join("/", d.Namespace, d.cluster.GetName())
		store.At("prefix").Omit("it is no prefix that an archive can have")
	}
	store.Map("spec.backup.url")
	secret := secretName(store.At("secretRef"))
	if p.scheme == "pvc" {
		claim := d.cluster.GetName() + "-archive"
		store.OmitEach("Quorate keeps no archive in a node's folder", "container", "secretRef", "endpointOverride")
		d.before(fmt.Sprintf("Create the PersistentVolumeClaim %s for the backups, which were in a folder on the node.", claim))
		return v1alpha1.Location{URL: "pvc://" + claim + "/quorate" + prefix}
	}

	options, override := url.Values{}, store.At("endpointOverride")
	if endpoint := override.Text(); endpoint != "" && p.scheme == "s3" && endpointForm.MatchString(endpoint) {
		options.Set("endpoint", endpoint)
		p.pathStyle = p.pathStyle || p.caveat == ""
	} else if endpoint != "" {
		override.Omit("only a plain URL of an S3 server can be carried over")
		d.warn("%s is left out, so spec.backup.url leads to the provider's usual server. Mend that before you apply it.", override.Path())
	}
	if p.scheme == "s3" && len(p.keys) > 0 && secret != "" {
		l.CASecret = d.druidServer(secret, &p)
	}
	if p.pathStyle {
		options.Set("use_path_style", "true")
	}
	query, _ := url.QueryUnescape(options.Encode()) // endpointForm has nothing that needs it
	l.URL = strings.TrimSuffix(p.scheme+"://"+store.At("container").Text()+"/quorate"+prefix+"?"+query, "?")
	d.warn("Backups go to the new prefix quorate%s, which the credentials must cover. Quorate neither reads nor prunes the old ones; keep them until the new reach back far enough.", prefix)
	if p.caveat != "" {
		d.warn("%s", p.caveat)
	}

	const instead = "Set spec.backup.credentialsSecret, or spec.backup.serviceAccountName for workload identity."
	switch lacked := d.lackedKey(secret, p.keys); {
	case len(p.keys) == 0:
		l.CredentialsSecret = d.newSecret("bucket")
		store.At("secretRef").Omit("its credentials are not for the S3 API")
		d.before(fmt.Sprintf("Create Secret %s with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL for the bucket.", l.CredentialsSecret))
	case secret == "":
		d.warn("The store names no Secret. %s", instead)
	case lacked != "":
		store.At("secretRef").Omit("it has no credentials that can be copied")
		d.warn("Secret %s lacks the key %s. %s", secret, lacked, instead)
	default:
		l.CredentialsSecret = d.secretWith("bucket", "the bucket's credentials", secret, p.keys...)
		store.At("secretRef").Map("spec.backup.credentialsSecret")
	}
	return l
}

// druidServer reads what the Secret of an S3 store says besides credentials. It returns a Secret with the server's CA, if any.
func (d *draft) druidServer(secret string, p *provider) v1alpha1.ObjectName {
	data := d.near.secret(secret)
	on := func(key string) bool { return setting{value: strings.TrimSpace(string(data[key]))}.on() }
	if data == nil {
		d.warn("Secret %s was not seen. If it has s3ForcePathStyle, trustedCaCert or sseCustomerKey, import again with it in sight.", secret)
	}
	p.pathStyle = p.pathStyle || on("s3ForcePathStyle")
	if data["sseCustomerKey"] != nil {
		d.warn("The old backups are encrypted with a key of yours, and the new are not until you set spec.backup.encryptionSecret.")
	}
	if on("insecureSkipVerify") {
		d.warn("Quorate always checks the certificate of the bucket's server. If no public CA has signed it, its own goes in spec.backup.caSecret.")
	}
	if data["trustedCaCert"] == nil {
		return ""
	}
	return d.secretWith("bucket-ca", "the CA of the bucket's server", secret, copied{to: caCert, from: "trustedCaCert"})
}

// druidRetention keeps at least what etcd-druid did, and at least Quorate's own defaults.
func (d *draft) druidRetention(f *ledger.Field, snapshots cron.Schedule) {
	const to, mostKept = "spec.backup.retention", 10000
	r := &d.spec.Backup.Retention
	last, daily, weekly := r.Counts()
	policy, limit := f.At("garbageCollectionPolicy"), f.At("maxBackupsLimitBasedGC")
	gap := longestGap(snapshots)
	switch policy.Text() {
	case "", "LimitBased":
		kept := int(limit.Int(7))
		if kept > mostKept {
			d.warn("%s.last can be at most %d, which is less than etcd-druid kept.", to, mostKept)
		}
		r.Last = new(int32(min(max(kept, last), mostKept)))
		d.settle(limit, to+".last")
		policy.Map(to)
	case "Exponential":
		// It keeps one an hour for a day, which the window covers, and counts its days and weeks from the end of that.
		r.Daily, r.Weekly = new(int32(daily+1)), new(int32(weekly+2))
		policy.Map(to)
		limit.Omit("etcd-druid ignores it under the policy Exponential")
	default:
		policy.Reject("LimitBased or Exponential")
	}
	// It also keeps all changes since the last full snapshot.
	deltas := f.At("deltaSnapshotRetentionPeriod")
	if window := max(duration(deltas, 0), gap); window > r.Window() {
		r.PointInTime = spell(window)
	}
	deltas.Map(to + ".pointInTime")
}

// longestGap samples a schedule from a fixed day on. It is zero for none.
func longestGap(s cron.Schedule) (gap time.Duration) {
	const samples = 400
	at := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)
	for i := 0; s != nil && i < samples; i++ {
		next := s.Next(at)
		if next.IsZero() {
			break
		}
		if i > 0 {
			gap = max(gap, next.Sub(at))
		}
		at = next
	}
	return gap
}
