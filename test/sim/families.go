package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var versions = []string{"3.5.36", "3.6.17", "3.7.4"}

// A family is a kind of trouble.
type family struct {
	// prepare returns a script that comes before the cluster, and fields for its spec.
	prepare func(*World) (script, fields string)
	// fault returns a script, in which aim fills in SEAT and NODE.
	fault func(*World) string
}

var allFamilies = []family{
	{asItIs, (*World).mishap}, {asItIs, (*World).loss}, {asItIs, (*World).edit},
	{(*World).withArchive, (*World).disaster}, {(*World).withUpkeep, (*World).wear},
}

func asItIs(*World) (script, fields string) { return "", "" }

// aim puts a random seat and node in a fault.
func (w *World) aim(fault string) string {
	seats := []string{name + "-0"}
	for _, claim := range all[*corev1.PersistentVolumeClaim](w.api) {
		if len(claim.Labels) > 0 {
			seats = append(seats, claim.Name)
		}
	}
	return strings.NewReplacer("SEAT", pick(w, seats...), "NODE", pick(w, slices.Sorted(maps.Keys(w.nodes))...)).Replace(fault)
}

// mishap destroys no data.
func (w *World) mishap() string {
	return pick(w,
		"delete-pod SEAT", "hide SEAT", "crash-loop SEAT", "kill-store SEAT", "slow-store SEAT", "drain SEAT", "webhook", "hold SEAT",
		"cut-off SEAT", pick(w, "unreadable", "fill")+" SEAT", "power-off NODE", "cordon NODE\ndrain SEAT", "lead SEAT", "add-stranger elsewhere",
		"delete-statefulset SEAT", "delete-service SEAT", "delete-record", "delete-status", "quota PersistentVolumeClaim",
		"stop-operator", "start-operator\ndelete-cluster\napply", "second-operator", "second-operator",
		pick(w, "detach SEAT", "quota Pod", "hold container")+"\ndelete-pod SEAT\nwait 5s", "hold "+pick(w, "provisioner", "turn")+"\nrequest replace=SEAT\nwait 5s",
	)
}

// loss mostly leaves something to heal.
func (w *World) loss() string {
	if (w.workingQuorum() == 0 || w.steadyVoters() <= majority(w.members())) && w.choice.IntN(5) > 0 {
		return w.mishap()
	}
	return pick(w,
		"wipe SEAT", "wipe-data SEAT", "damage SEAT", "foreign SEAT", "delete-claim SEAT", "delete-claim SEAT\ndelete-pod SEAT",
		"remove-member SEAT", fmt.Sprintf("add-node n%d\ndelete-node NODE", 4+len(w.script)), "copy SEAT\nwait 5s\ngo-back SEAT",
		"second-operator\nwipe SEAT", pick(w, "hold turn", "hide main-2", "hide main-2", "crowd")+"\nforeign SEAT\nwait 10s",
	)
}

func (w *World) edit() string {
	return pick(w,
		"apply replicas="+pick(w, "0", "1", "2", "3", "4", "5"), "apply replicas="+pick(w, "1", "3", "5"),
		"apply flag="+pick(w, badFlag, fickleFlag, "one", "another"), "apply image="+pick(w, "", "missing:1", "refused:1", "unplaceable:1", "other:1"),
		"apply version="+pick(w, versions...), "apply version="+pick(w, versions...), "apply rehearse="+pick(w, "true", "false"),
		"apply size="+pick(w, "64Mi", "4Gi", "16Gi")+" class="+pick(w, "", growingClass), "apply paused="+pick(w, "true", "false"),
		"apply mode="+pick(w, "Automatic", "OnRequest"), "release", "request "+pick(w, "restart", "restart=SEAT", "replace=SEAT", "move-leader"),
		"revert", "revert", "quota Pod\napply flag=one", "apply version=3.5.36\nmaybe lower\n"+pick(w, "", "revert", "wipe SEAT"),
	)
}

func (w *World) withArchive() (script, fields string) {
	if w.choice.IntN(8) == 0 {
		script = "apply replicas=1 version=3.5.36 backup=a deletionPolicy=Delete\nwait 30s\ncalm\ndelete-cluster"
		fields = "fromBackup=a deletionPolicy=Retain "
	}
	return script + "\noccupy theirs", fields + "backup=" + pick(w, "", "", "", "a", "a", "a", "a", "a", "a", "theirs") + " quorumLoss=" + pick(w, "Manual", "Automatic")
}

// disaster may destroy any amount of data.
func (w *World) disaster() string {
	destroy := func() string {
		return w.aim(pick(w, "wipe SEAT", "wipe SEAT", "damage SEAT", "delete-claim SEAT\ndelete-pod SEAT", "unclaim SEAT", "power-off NODE", "isolate NODE")) + "\n"
	}
	return pick(w,
		destroy(), destroy()+destroy(), destroy()+destroy()+destroy(), "cut-off SEAT\nwait 5s\n"+destroy(),
		"recover", destroy()+destroy()+"wait 5s\nrecover", "wait 5s\nrecover\nwait 3s", "restore", "restore\nwait 5s", "restore empty", "restore from=life1",
		fmt.Sprint("restore revision=", 1+w.choice.IntN(20)), fmt.Sprintf("restore time=%ds", w.choice.IntN(60)),
		fmt.Sprint("cancel op-", w.requests), pick(w, "", "damage-archive\n")+"request "+pick(w, "backup", "drill"),
		"apply-late SEAT", "stop-kubelet NODE", "delete-record", "recover\nwait 5s\n"+pick(w, "power-off NODE", "unclaim SEAT"),
		"kill-archiver", "bucket-down"+pick(w, "", "\napply replicas=0\nwait 10s"), pick(w, "damage-archive", "kill-archiver"), "hold "+pick(w, "archiver", "job", "staging"),
		"apply backup="+pick(w, "", "a", "a", "b"), "apply quorumLoss="+pick(w, "Manual", "Automatic", "Automatic"),
	)
}

func (w *World) withUpkeep() (script, fields string) {
	if w.store.noHandOver {
		return "", ""
	}
	return pick(w, "", "put-secret root=first"), pick(w, "", "", "quota=64Mi", "quota=64Mi", "passwordSecret=root", "defragmentEvery=20s")
}

// wear is what comes after months of quiet. Only etcd has a quota, a password and a file to defragment.
func (w *World) wear() string {
	if w.store.noHandOver || w.choice.IntN(3) == 0 {
		return pick(w,
			"request "+pick(w, "rotate-ca", "rotate-ca=finish"), "put-secret company="+pick(w, "ca", "ca", "junk")+"\napply caSecret=company",
			"flip-byte SEAT\nwait 10s", "flip-byte SEAT\ncut-off main-2\nwait 10s", "flip-byte main-0\nwipe SEAT\nwait 30s",
			"flip-byte main-0\nwipe main-2\nwait 30s\nrequest replace=SEAT\nwait 10s",
		)
	}
	return pick(w,
		"request defragment", "add-waste "+pick(w, "56Mi", "200Mi", "2Gi"), "set-live "+pick(w, "55Mi", "64Mi", "100Mi"),
		"cramp SEAT\nadd-waste 300Mi", "embrittle SEAT\nadd-waste 300Mi",
		"lock-out SEAT", "put-secret root="+pick(w, "second", "junk")+"\napply passwordSecret=root",
	)
}
