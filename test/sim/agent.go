package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/agent/disk"
	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// volume is a local volume.
type volume struct {
	node string
	contents
	unreadable bool
	// shunned keeps any pod that needs it from being scheduled.
	shunned bool
	// detached keeps its next pod from starting.
	detached bool
	// brittle makes defragmenting fail.
	brittle bool
	// full lasts until it has grown.
	full bool
	// tail is how many entries its log has that were never applied, and that make no revision.
	tail member.Position
	// unapplied is how many of its last entries its store does not know to be committed, without a quorum.
	unapplied int
	// cramped has no room for staged data until it has grown.
	cramped bool
	// unread means that a recovery has gone ahead without looking at its data.
	unread bool
	// cutOff keeps whatever runs on it from its peers.
	cutOff bool
	// hidden keeps it from the operator alone, as a network policy may.
	hidden bool
	// seenForeign means that an agent has told the operator that the data is not its own.
	seenForeign bool
}

// contents are the files on a volume.
type contents struct {
	identity *disk.Identity
	memory   disk.Memory
	data     *replica
	// staged vouches for seeded, which never changes.
	staged *disk.Staged
	seeded *replica
}

func (c contents) clone() contents {
	c.memory.Marks = maps.Clone(c.memory.Marks)
	if c.data != nil {
		c.data = new(*c.data)
	}
	return c
}

// agent stands for the files, the clock and the network around package disk.
type agent struct {
	w      *World
	pod    *corev1.Pod
	config member.Config
	volume *volume
	seats  []string
	mount  mount

	quota int64
	// defragmented is when that ends, and compared when it last compared its data.
	defragmented, compared time.Time
	lockedOut              bool

	known  *disk.Identity
	last   disk.Outcome
	memory disk.Memory
	// running is the data on which the store runs, or nil.
	running *replica
	// slow means that the store votes, but does not answer the agent.
	slow bool
	// build is nil unless it is staging.
	build  *build
	report member.Report
}

func (w *World) startAgent(pod *corev1.Pod) {
	claim, ok := find[*corev1.PersistentVolumeClaim](w.api, seatOf(pod))
	if !ok || w.volumes[claim.Spec.VolumeName] == nil {
		return
	}
	var m mount
	for _, v := range pod.Spec.Volumes {
		if v.Secret == nil {
			continue
		}
		secret, ok := find[*corev1.Secret](w.api, v.Secret.SecretName)
		if !ok {
			return
		}
		m = mount{secret: secret.Name, files: secret.Data, synced: w.now, annotations: pod.Annotations}
	}
	a := &agent{w: w, pod: pod, mount: m, seats: strings.Fields(string(m.files[member.SeatsFile])), volume: w.volumes[claim.Spec.VolumeName]}
	if err := json.Unmarshal([]byte(pod.Spec.Containers[0].Env[0].Value), &a.config); err != nil {
		w.violated = fmt.Errorf("pod %s has no configuration: %w", pod.Name, err)
		return
	}
	a.memory.Incarnation = a.config.Incarnation
	a.report = member.Report{Protocol: member.Protocol, Verbs: disk.Verbs(), Seat: a.config.Seat, Incarnation: a.config.Incarnation}
	w.agents[pod.Name] = a
}

// supervise looks after a running store, or judges the disk and starts one.
func (a *agent) supervise() {
	if a.old() {
		if a.running != nil {
			if _, removed := a.givesUp(); removed {
				a.running = nil
			}
		}
		return
	}
	defer a.tendFiles()
	if a.tendStaging(); a.defragmenting() {
		return
	}
	a.compare()
	if a.running != nil {
		switch evidence := disk.Behind(a.running.end(), a.memory.Marks[a.running.member]); {
		case a.vanished() || a.volume.unreadable || a.volume.full:
			a.stopStore()
		case evidence != "":
			a.stopStore()
			a.last.Damage = evidence
		default:
			if exit, ends := a.givesUp(); ends {
				a.exit(exit, nil)
			}
		}
	}
	if a.running != nil || a.report.Stopping || a.salvaging() || a.w.sometimes(3) {
		return
	}
	a.memory.Recall(a.volume.memory)
	a.examine()
	a.gossip(a.seats)
	if start := a.examine(); start != nil {
		a.start(*start)
	}
}

func (a *agent) examine() *store.Start {
	facts := disk.Facts{
		Config: a.config, Identity: a.volume.identity, Known: a.known, Data: a.volume.data.inspect(),
		Staged: a.volume.staged, Marks: a.memory.Marks, Tenant: a.memory.Tenant, Last: a.last, Fresh: member.DiskID(fmt.Sprint("disk-", a.w.next())),
	}
	if a.volume.unreadable {
		facts.Identity, facts.Staged, facts.Data, facts.Err = nil, nil, store.Data{}, errors.New("input/output error")
	}
	verdict := disk.Judge(facts)
	if verdict.Identity != nil {
		a.known, a.volume.identity = verdict.Identity, verdict.Identity
	}
	a.report.Disk, a.report.Problem, a.report.Logged = verdict.Disk, nil, facts.Data.Position+a.volume.tail
	if a.report.LoggedTerm = 0; facts.Data.Position > 0 {
		a.report.LoggedTerm = a.w.lastTerm(a.volume.data)
	}
	a.judgeStaging(verdict)
	switch verdict.Disk.State {
	case member.InUse:
		a.report.Problem = a.last.Problem
	case member.Empty:
		a.last = disk.Outcome{}
	}
	return verdict.Start
}

func (a *agent) start(how store.Start) {
	if how.Mode != store.Resume {
		a.known = new(a.known.Claim(how.Self))
		a.volume.identity = a.known
	}
	switch refusal, err := a.launch(how); {
	case err != nil:
		a.w.violate(3, "%s: %v", a.config.Seat, err)
		return
	case refusal != nil:
		a.exit(*refusal, a.last.Order)
		return
	}
	a.last, a.report.Problem, a.mount.loaded = disk.Outcome{}, nil, a.mount.files
	a.known = new(a.known.Learn(a.running.member, a.running.cluster))
	a.volume.identity, a.report.Disk.Member = a.known, a.running.member
	a.w.checkStart(a)
}

func (a *agent) stopStore() { a.running, a.report.Store, a.report.Dispute = nil, nil, "" }

func (a *agent) exit(exit store.Exit, order *member.Command) {
	a.last = disk.Interpret(exit, order, a.running != nil)
	a.stopStore()
	a.examine()
}

func (a *agent) beginStopping() {
	a.report.Stopping = true
	a.handOver()
}

func (a *agent) handOver() {
	for _, heir := range a.w.votersAround(a) {
		if !heir.report.Stopping && !heir.old() {
			_ = a.change(member.Command{Verb: member.HandOver, Member: member.Member{ID: heir.running.member}}) // it stops all the same
		}
	}
}

// poll takes the store's status, and passes the marks on.
func (a *agent) poll() {
	if a.survey(); a.running == nil || a.old() {
		return
	}
	if a.slow {
		a.report.Store, a.report.Problem = nil, &member.Problem{Cause: member.Unresponsive, Detail: "its store does not answer"}
		return
	}
	a.report.Store, a.report.Problem = a.status(), nil
	a.memory.Observe(*a.report.Store)
	a.gossip(nil)
	if a.running == a.volume.data {
		a.volume.memory = disk.Memory{Incarnation: a.memory.Incarnation, Marks: maps.Clone(a.memory.Marks), Peers: a.memory.Peers}
	}
}

// gossip speaks to the last known members, and to the hosts given.
func (a *agent) gossip(also []string) {
	for _, peer := range sorted(a.w.agents) {
		if _, listed := a.memory.Peers.ByHost(peer.config.Host); (listed || slices.Contains(also, peer.config.Host)) && !peer.old() && a.reaches(peer) {
			peer.memory.Hear(a.memory.Gossip(), member.Member{ID: peer.report.Disk.Member, Host: peer.config.Host})
			a.memory.Hear(peer.memory.Gossip(), member.Member{ID: a.report.Disk.Member, Host: a.config.Host})
		}
	}
}

// reaches reports whether two agents, and their stores, can speak.
func (a *agent) reaches(other *agent) bool {
	return a == other || a.config.Incarnation == other.config.Incarnation && a.reachable() && other.reachable() && a.hears(other) && other.hears(a)
}

func (a *agent) reachable() bool {
	return !a.volume.cutOff && (a.old() || a.w.selects(a.config.Seat, a.pod))
}

// obey carries out a command.
func (a *agent) obey(command member.Command) error {
	if a.running == nil {
		a.examine()
	}
	a.poll()
	if act, err := disk.Admit(a.config, &a.report, a.memory.Marks, command); !act {
		return err
	}
	if command.Old {
		return a.changeOld(command)
	}
	switch command.Verb {
	case member.Found, member.Join:
		a.last.Order, a.memory.Peers, a.memory.PeersAt = &command, slices.Clone(command.Members), 0
	case member.SetAside:
		a.w.checkSettingAside(a.volume, a.config.Seat)
		a.stopStore()
		a.known, a.last = new(disk.Blank(a.config, member.DiskID(fmt.Sprint("disk-", a.w.next())))), disk.Outcome{}
		a.volume.identity, a.volume.data, a.volume.unread = a.known, nil, false
	case member.Stage:
		a.stage(command)
		return nil
	case member.Unstage:
		a.unstage(nil)
		return nil
	case member.Install:
		a.install(command)
	case member.Defragment:
		a.beginDefragmenting(command)
		return nil
	default:
		return a.change(command)
	}
	a.examine()
	return nil
}
