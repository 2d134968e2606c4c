package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/quorate-dev/quorate/internal/plan"
	"github.com/quorate-dev/quorate/internal/workload"
)

const (
	recordKey     = "record.json"
	recordVersion = 1
)

// record is the stored format of the record. Fields may be added, never changed.
type record struct {
	Version int `json:"version"`
	// Kind tells the record from that of another store under the same name.
	Kind string `json:"kind"`
	plan.Record
	// Template is the released one, for when the spec's cannot be used or is held.
	Template *workload.Template `json:"template,omitempty"`
	// Earlier are those that a seat still runs, or may go back to.
	Earlier []workload.Template `json:"earlier,omitempty"`
	// Permit is the spec that was last let through.
	Permit permit `json:"permit,omitzero"`
	// Addresses are the Services' cluster IPs, by name.
	Addresses map[string]string `json:"addresses,omitempty"`
	// Inherited are the Services that a takeover has brought, by name.
	Inherited map[string]heirloom `json:"inherited,omitempty"`
}

// readRecord reports whether there is a record to work from, or none at all. A
// garbled one counts as lost, since the disks and the member list outrank it.
func (p *pass) readRecord(ctx context.Context) (usable bool, err error) {
	name := p.build.RecordName()
	stored, ok := p.objects.configMaps[name]
	if !ok && p.live {
		if stored, ok, err = lookUp[*corev1.ConfigMap](ctx, p, p.cluster.GetNamespace(), name); err != nil {
			return false, err
		}
	}
	if !ok {
		return p.nameIsFree(), nil
	}
	text := []byte(stored.Data[recordKey])
	var header struct {
		Version int    `json:"version"`
		Kind    string `json:"kind"`
	}
	readable := json.Unmarshal(text, &header) == nil
	switch {
	case header.Kind != p.Kind.Name() && !p.owns(stored):
		p.obstacles = append(p.obstacles, plan.Why(p.conflict(stored)))
		return false, nil
	case header.Version > recordVersion:
		p.obstacles = append(p.obstacles, plan.Why{Reason: RecordUnreadable, Detail: fmt.Sprintf(
			"ConfigMap %s has format %d, and this operator knows only %d; run the newer operator that wrote it", name, header.Version, recordVersion)})
		return false, nil
	case !readable || json.Unmarshal(text, &p.record) != nil:
		p.record = record{}
	}
	p.objects.configMaps[name] = stored
	p.build.Incarnation, p.build.Takeover = p.record.Incarnation, shapeOf(p.record.Takeover)
	return true, nil
}

// writeRecord stores next, by compare-and-swap, unless it is there already.
func (p *pass) writeRecord(ctx context.Context, next plan.Record) error {
	r := record{
		Version: recordVersion, Kind: p.Kind.Name(), Record: p.respelled(next),
		Template: cmp.Or(p.template, p.record.Template), Permit: p.permit, Addresses: p.addresses(next), Inherited: p.heirlooms(next.Takeover),
	}
	r.Earlier = p.stillNeeded(r)
	text, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return fmt.Errorf("encode the record: %w", err)
	}
	want := p.build.Record(map[string]string{recordKey: string(text)})
	if _, exists := p.objects.configMaps[want.Name]; exists {
		err = ensure(ctx, p, p.objects.configMaps, want, func(have, want *corev1.ConfigMap) bool {
			have.Data = want.Data
			return true
		})
	} else {
		// Unlike other objects, one that turns out to exist must not be overwritten.
		err = create(ctx, p, p.objects.configMaps, want)
	}
	if err == nil {
		reshaped := r.Takeover != p.record.Takeover
		p.record, p.build.Incarnation, p.build.Takeover = r, r.Incarnation, shapeOf(r.Takeover)
		p.indexTemplates()
		if reshaped {
			p.renewEditions()
		}
	}
	return err
}

// addresses returns the cluster IP that each Service has, or last had.
func (p *pass) addresses(of plan.Record) map[string]string {
	names := []string{p.build.ClientName()}
	for _, n := range of.ActiveSeats() {
		names = append(names, p.build.SeatName(n))
	}
	if of.Takeover.HasClients() {
		names = append(names, of.Takeover.Services...)
	}
	all := map[string]string{}
	for _, name := range names {
		all[name] = p.record.Addresses[name]
		if service, ok := p.objects.services[name]; ok && hasAddress(service) {
			all[name] = service.Spec.ClusterIP
		}
	}
	maps.DeleteFunc(all, func(_, address string) bool { return address == "" })
	return all
}

func hasAddress(s *corev1.Service) bool {
	return s.Spec.ClusterIP != "" && s.Spec.ClusterIP != corev1.ClusterIPNone
}
