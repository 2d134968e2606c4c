package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
	"github.com/quorate-dev/quorate/test/conformance"
)

func TestTheModelConforms(t *testing.T) {
	for _, model := range models {
		t.Run(model.name, func(t *testing.T) {
			t.Parallel()
			conformance.Run(t, func(t *testing.T) conformance.Subject {
				t.Parallel()
				w := New(1)
				if err := w.Run(model.script); err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() {
					if w.violated != nil {
						t.Error(w.violated)
					}
				})
				serials := map[string]int{}
				return conformance.Subject{Version: modelVersion, Host: modelHost, Seat: func(n int) conformance.Seat {
					s := modelStore{bareAgent(w, n), serials}
					return conformance.Seat{Store: s, Put: s.put, Has: s.has}
				}}
			})
		})
	}
}

const modelVersion = "3.6.17"

var errNoQuorum = errors.New("the store is not in a quorum")

func modelHost(n int) string { return fmt.Sprintf("%s-%d.%s.svc", name, n, namespace) }

// bareAgent has a pod, a Service and a volume. It is never ticked, so it decides nothing.
func bareAgent(w *World, n int) *agent {
	object := metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint(name, "-", n)}
	_ = w.api.create(&corev1.Service{ObjectMeta: object}) // a seat's second disk finds it there
	return &agent{
		w: w, pod: &corev1.Pod{ObjectMeta: object}, volume: &volume{},
		config: member.Config{Seat: object.Name, Host: modelHost(n), Incarnation: "life1", Version: modelVersion},
	}
}

// modelStore and modelProcess only give driver.go the shape of the interfaces.
// A rule of their own would be one that the simulator does not have.
type modelStore struct {
	a *agent
	// serials say which entry wrote a key.
	serials map[string]int
}

func (s modelStore) Inspect(context.Context) (store.Data, error) {
	return s.a.volume.data.inspect(), nil
}

func (s modelStore) Start(_ context.Context, how store.Start) (store.Process, error) {
	refusal, err := s.a.launch(how)
	if err != nil {
		return nil, err
	}
	p := &modelProcess{a: s.a, done: make(chan struct{})}
	s.a.w.agents[s.a.pod.Name] = s.a
	if refusal != nil {
		p.end(*refusal)
	}
	return p, nil
}

func (s modelStore) put(_ context.Context, key string) error {
	if !s.a.inQuorum() {
		return errNoQuorum
	}
	s.serials[key] = s.a.w.write().serial
	return nil
}

func (s modelStore) has(_ context.Context, key string) (bool, error) {
	if !s.a.status().InQuorum {
		return false, errNoQuorum
	}
	return slices.ContainsFunc(s.a.running.log, func(e entry) bool { return e.serial == s.serials[key] }), nil
}

type modelProcess struct {
	a    *agent
	done chan struct{}
	exit *store.Exit
}

func (p *modelProcess) end(exit store.Exit) {
	if p.exit == nil {
		p.exit = &exit
		p.a.stopStore()
		close(p.done)
	}
}

// Status is when time passes for the model.
func (p *modelProcess) Status(context.Context) (member.Status, error) {
	if p.exit == nil {
		p.a.w.replicate()
		if exit, ends := p.a.givesUp(); ends {
			p.end(exit)
		}
	}
	if p.exit != nil {
		return member.Status{}, errSilent
	}
	return *p.a.status(), nil
}

func (p *modelProcess) Vanished() string {
	if p.a.vanished() {
		return "its data"
	}
	return ""
}

func (p *modelProcess) AddLearner(_ context.Context, host string) error {
	return p.a.change(member.Command{Verb: member.AddLearner, Member: member.Member{Host: host}})
}

func (p *modelProcess) change(verb member.Verb, id member.ID) error {
	return p.a.change(member.Command{Verb: verb, Member: member.Member{ID: id}})
}

func (p *modelProcess) Promote(_ context.Context, id member.ID) error {
	return p.change(member.Promote, id)
}
func (p *modelProcess) Remove(_ context.Context, id member.ID) error {
	return p.change(member.Remove, id)
}
func (p *modelProcess) HandOver(_ context.Context, id member.ID) error {
	return p.change(member.HandOver, id)
}

func (p *modelProcess) Stop()                 { p.end(store.Exit{}) }
func (p *modelProcess) Kill()                 { p.end(killed) }
func (p *modelProcess) Done() <-chan struct{} { return p.done }
func (p *modelProcess) Exit() store.Exit      { return *p.exit }
