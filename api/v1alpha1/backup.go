package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
)

// Location says where an archive is, and how to get at it.
//
// +kubebuilder:validation:XValidation:rule="!self.url.startsWith('pvc://') || !has(self.credentialsSecret) || size(self.credentialsSecret) == 0",fieldPath=".credentialsSecret",message="has no use with a pvc:// URL"
// +kubebuilder:validation:XValidation:rule="!self.url.startsWith('pvc://') || !has(self.caSecret) || size(self.caSecret) == 0",fieldPath=".caSecret",message="has no use with a pvc:// URL"
type Location struct {
	// `s3://bucket/prefix`, `gs://bucket/prefix`, `azblob://container/prefix`,
	// or `pvc://claim/prefix` for a volume claim in this namespace. A bucket takes
	// gocloud.dev's query options, such as `?endpoint=https://s3.example&use_path_style=true`.
	// A prefix belongs to one cluster. Credentials are refused here.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self.matches('^(s3|gs|azblob|pvc)://')",message="must start with s3://, gs://, azblob:// or pvc://"
	// +kubebuilder:validation:XValidation:rule="!self.matches('^[^/]*//') || self.matches('^[^/]*//([^?]*@|[a-z0-9]([-a-z0-9._]*[a-z0-9])?([/?]|$))')",message="must name a bucket or a claim in lower case, as in s3://bucket/prefix; a server's address goes in ?endpoint="
	// +kubebuilder:validation:XValidation:rule="!self.matches('(?i)^[^?]*@|[?&](endpoint|domain)=[^&]*(@|%40)|[?&][^=&]*(secret|passw|token|credential|signature|(access|account)[-_]?key)[^=&]*=|[?&](sig|sas|key)=')",reason=FieldValueForbidden,message="must not hold credentials, since all who may read the cluster would see them; use credentialsSecret"
	// +kubebuilder:validation:XValidation:rule=`!self.matches(r'[\p{Cc}\p{Z}#\\]|^[^/]*//[^?]*(%|//|/[.][.]?([/?]|$))')`,message="must not hold spaces, control characters, '#' or a backslash, nor in its prefix '%', '//', '.' or '..'"
	// +kubebuilder:validation:XValidation:rule="!self.startsWith('pvc://') || !self.matches('[?]|^pvc://[^/]*_')",message="must be pvc://claim/prefix, with a claim's name and no query options"
	URL string `json:"url"`

	// A Secret whose keys are the variables that the provider's SDK reads, such
	// as `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`. A change restarts no member.
	// +optional
	CredentialsSecret ObjectName `json:"credentialsSecret,omitempty"`

	// The archiver's service account, for workload identity. Without one, its pod has no token.
	// +optional
	ServiceAccountName ObjectName `json:"serviceAccountName,omitempty"`

	// A Secret with the CA of the bucket's server, under `ca.crt`.
	// +optional
	CASecret ObjectName `json:"caSecret,omitempty"`

	// A Secret with age identities, as `age-keygen` writes them. Without one,
	// the archive is not encrypted. Keep a copy elsewhere: no restore works without it.
	// +optional
	EncryptionSecret ObjectName `json:"encryptionSecret,omitempty"`
}

// ObjectName is the name of an object in the cluster's namespace. Empty means none.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule="size(self) == 0 || self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')",message="must be the name of an object in this namespace: lower-case letters, digits, '-' and '.'"
type ObjectName string

// Backup describes a cluster's archive, and the archiver that keeps it.
type Backup struct {
	Location `json:",inline"`

	// When to take a full snapshot: a cron expression of five fields, or such as
	// `@daily` or `@every 10m`. It is in UTC, unless it starts like `CRON_TZ=Europe/Oslo`.
	// +optional
	// +kubebuilder:default="0 * * * *"
	// +kubebuilder:validation:XValidation:rule="size(self) > 0",message="must not be empty; leave it out for a snapshot each hour"
	Schedule Schedule `json:"schedule,omitempty"`

	// How often changes are uploaded, from 1s to 1h. This much is lost if all
	// volumes are. Nothing is uploaded while nothing changes.
	// +optional
	// +kubebuilder:default="5s"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$') && duration(self) >= duration('1s') && duration(self) <= duration('1h')",message="must be a duration from 1s to 1h, such as 5s or 1m30s"
	FlushPeriod string `json:"flushPeriod,omitempty"`

	// So much of pending changes is uploaded without waiting for `flushPeriod`. From 1Ki to 1Gi.
	// +optional
	// +kubebuilder:default="100Mi"
	// +kubebuilder:validation:XValidation:rule="type(self) == string ? !self.matches('[eE][-+]?[0-9]{3}') && isQuantity(self) && !quantity(self).isLessThan(quantity('1Ki')) && !quantity(self).isGreaterThan(quantity('1Gi')) : self >= 1024 && self <= 1073741824",message="must be a size from 1Ki to 1Gi, such as 100Mi"
	FlushSize *resource.Quantity `json:"flushSize,omitempty"`

	// How new objects are compressed. Older ones stay readable after a change.
	// +optional
	// +kubebuilder:default=Zstd
	Compression Compression `json:"compression,omitempty"`

	// What to keep: all that any of its fields asks for. The rest is removed after each snapshot.
	// +optional
	// +kubebuilder:default={}
	Retention Retention `json:"retention,omitzero"`

	// When to hold a drill, written like `schedule`. It rebuilds the latest point, boots the store on
	// it and compares that with the cluster. Empty for none but those that are asked for.
	// +optional
	// +kubebuilder:default="0 3 * * *"
	DrillSchedule *Schedule `json:"drillSchedule,omitempty"`

	// The archiver's room for snapshots, drills and changes that wait for the
	// bucket. Allow three times the data's size, and 1Gi more. It is an `emptyDir` by default.
	// +optional
	Scratch Scratch `json:"scratch,omitzero"`

	// Requests and limits of the archiver's container, in which a drill also
	// runs the store. CPU and memory each get a small request unless they have a request or a limit here.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.requests) || !has(self.requests.cpu) || !(type(self.requests['cpu']) == string ? quantity(self.requests['cpu']) : quantity('0').add(self.requests['cpu'])).isLessThan(quantity('0'))",fieldPath=".requests",message="cpu must be a quantity that is not negative, such as 500m"
	// +kubebuilder:validation:XValidation:rule="!has(self.limits) || !has(self.limits.cpu) || !(type(self.limits['cpu']) == string ? quantity(self.limits['cpu']) : quantity('0').add(self.limits['cpu'])).isLessThan(quantity('0'))",fieldPath=".limits",message="cpu must be a quantity that is not negative, such as 500m"
	// +kubebuilder:validation:XValidation:rule="!has(self.requests) || !has(self.limits) || !has(self.requests.cpu) || !has(self.limits.cpu) || !(type(self.requests['cpu']) == string ? quantity(self.requests['cpu']) : quantity('0').add(self.requests['cpu'])).isGreaterThan((type(self.limits['cpu']) == string ? quantity(self.limits['cpu']) : quantity('0').add(self.limits['cpu'])))",fieldPath=".requests",message="cpu must not exceed its limit"
	// +kubebuilder:validation:XValidation:rule="!has(self.requests) || !has(self.requests.memory) || !(type(self.requests['memory']) == string ? quantity(self.requests['memory']) : quantity('0').add(self.requests['memory'])).isLessThan(quantity('1Mi'))",fieldPath=".requests",message="memory must be a size of at least 1Mi, such as 512Mi"
	// +kubebuilder:validation:XValidation:rule="!has(self.limits) || !has(self.limits.memory) || !(type(self.limits['memory']) == string ? quantity(self.limits['memory']) : quantity('0').add(self.limits['memory'])).isLessThan(quantity('1Mi'))",fieldPath=".limits",message="memory must be a size of at least 1Mi, such as 512Mi"
	// +kubebuilder:validation:XValidation:rule="!has(self.requests) || !has(self.limits) || !has(self.requests.memory) || !has(self.limits.memory) || !(type(self.requests['memory']) == string ? quantity(self.requests['memory']) : quantity('0').add(self.requests['memory'])).isGreaterThan((type(self.limits['memory']) == string ? quantity(self.limits['memory']) : quantity('0').add(self.limits['memory'])))",fieldPath=".requests",message="memory must not exceed its limit"
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// As `spec.podTemplate`, for the archiver's pod, whose container is named
	// `archiver`. A template that cannot be used makes `BackupHealthy` false with the field's name.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`
}

// Schedule is a cron expression.
//
// +kubebuilder:validation:MaxLength=128
// +kubebuilder:validation:XValidation:rule="size(self) == 0 || (self.replace(' ', ', ') + ',').matches('^((CRON_)?TZ=[-+/A-Za-z0-9_]+, )?(@(hourly|daily|midnight|weekly|monthly|yearly|annually),|@every, [1-9][0-9]{0,4}[hms]([0-9]{1,5}[ms]){0,2},|(([*?]|([0-5]?[0-9])(-([0-5]?[0-9]))?)(/[1-9][0-9]?)?,)+ (([*?]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/[1-9][0-9]?)?,)+ (([*?]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/[1-9][0-9]?)?,)+ (([*?]|(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))(-(0?[1-9]|1[0-2]|(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)))?)(/[1-9][0-9]?)?,)+ (([*?]|([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat))(-([0-6]|(?i:sun|mon|tue|wed|thu|fri|sat)))?)(/[1-9][0-9]?)?,)+)$')",message="must be five fields with single spaces between (minute 0-59, hour 0-23, day 1-31, month 1-12, weekday 0-6) as in '0 3 * * *', or such as @daily or '@every 10m'"
type Schedule string

// Compression is a way to make an archive's objects smaller.
//
// +kubebuilder:validation:Enum=Zstd;Gzip;None
type Compression string

// The values of Compression.
const (
	CompressionZstd Compression = "Zstd"
	CompressionGzip Compression = "Gzip"
	CompressionNone Compression = "None"
)

// Retention says what an archive keeps. The newest verified snapshot always stays.
type Retention struct {
	// How far back any point can be restored, such as `168h` for a week.
	// +optional
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(h|m|s|ms)){1,4}$')",message="must be a duration in hours, minutes or seconds, such as 90m, or 168h for a week"
	PointInTime string `json:"pointInTime,omitempty"`

	// How many of the newest snapshots to keep.
	// +optional
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Last *int32 `json:"last,omitempty"`

	// For how many days to keep one snapshot each.
	// +optional
	// +kubebuilder:default=7
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Daily *int32 `json:"daily,omitempty"`

	// For how many weeks to keep one snapshot each.
	// +optional
	// +kubebuilder:default=4
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Weekly *int32 `json:"weekly,omitempty"`
}

// Scratch is a volume source that can be written to.
//
// +kubebuilder:validation:XValidation:rule="[has(self.emptyDir), has(self.ephemeral), has(self.persistentVolumeClaim)].filter(set, set).size() <= 1",message="must have at most one of emptyDir, ephemeral and persistentVolumeClaim"
// +kubebuilder:validation:XValidation:rule="!has(self.persistentVolumeClaim) || !has(self.persistentVolumeClaim.readOnly) || !self.persistentVolumeClaim.readOnly",message="must not be read-only"
type Scratch struct {
	// Room on the node.
	// +optional
	EmptyDir *corev1.EmptyDirVolumeSource `json:"emptyDir,omitempty"`

	// A volume that comes and goes with the pod.
	// +optional
	Ephemeral *corev1.EphemeralVolumeSource `json:"ephemeral,omitempty"`

	// A claim of yours, for this archiver alone.
	// +optional
	PersistentVolumeClaim *corev1.PersistentVolumeClaimVolumeSource `json:"persistentVolumeClaim,omitempty"`
}

// Bootstrap says where a new cluster's data comes from.
//
// +kubebuilder:validation:XValidation:rule="!has(self.fromBackup) || !has(self.fromCluster)",message="must not have both fromBackup and fromCluster"
type Bootstrap struct {
	// Founds the cluster on a point of an archive, which is only read. The
	// archive may be any cluster's of the same kind, or the one in `spec.backup`.
	// +optional
	FromBackup *FromBackup `json:"fromBackup,omitempty"`

	// Takes over a cluster that is running. Removing this backs out, until the last old member has left.
	// +optional
	FromCluster *FromCluster `json:"fromCluster,omitempty"`
}

// FromCluster names a cluster that something else runs.
type FromCluster struct {
	// The StatefulSet that runs it, in this namespace.
	// +kubebuilder:validation:MinLength=1
	StatefulSet ObjectName `json:"statefulSet"`

	// The port on which its pods serve clients. It defaults to the container port
	// named `client`, or else to the store's usual one.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	ClientPort int32 `json:"clientPort,omitempty"`

	// A Secret with the CA of its peers, in `tls.crt` and `tls.key`, if they use TLS.
	// It signs the new members' peer certificates until the old ones have left.
	// +optional
	PeerCASecret ObjectName `json:"peerCASecret,omitempty"`

	// Lets a cluster that cannot be joined be moved by copy. Until this is set,
	// the status says how long that would keep clients out.
	// +optional
	AllowDowntime bool `json:"allowDowntime,omitempty"`
}

// FromBackup is a point in an archive, and where that is.
type FromBackup struct {
	Location `json:",inline"`
	Target   `json:",inline"`
}

// Target chooses a point in an archive: the latest, unless it has a time or a revision.
//
// +kubebuilder:validation:XValidation:rule="!has(self.time) || !has(self.revision)",message="must not have both a time and a revision"
type Target struct {
	// The history in which to look, as in `status.backup.windows`. Leave it out
	// for the newest that has the point. Naming the one that a restore replaced undoes that restore.
	// +optional
	SourceIncarnation IncarnationName `json:"sourceIncarnation,omitempty"`

	// The moment to go back to, such as `2026-12-24T12:00:00Z`. It may have
	// fractions of a second. For etcd it is when the archiver saw a change.
	// +optional
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:XValidation:rule="self.matches('^2[0-9]{3}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[-+][01][0-9]:[0-5][0-9])$') && timestamp(self) > timestamp('1999-01-01T00:00:00Z')",message="must be a date and time with its zone, such as 2026-12-24T12:00:00Z or 2026-12-24T13:00:00.250+01:00"
	Time string `json:"time,omitempty"`

	// The last revision to include. For ZooKeeper it is a zxid, which YAML lets you write as `0x100000005`.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Revision int64 `json:"revision,omitempty"`
}

// IncarnationName is the name of one history of a cluster, as in `status.incarnation`.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^[a-z0-9]*$')",message="must be the name of an incarnation, as in status.incarnation"
type IncarnationName string
