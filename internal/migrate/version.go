package migrate

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
)

// lineage is what can be taken over of one store.
type lineage struct {
	title string
	// oldest is the first series that can be taken over.
	oldest member.Series
	// releases has one for each series that Quorate runs.
	releases map[member.Series]string
	// fallback is for a source of an earlier series, or of one that is not known.
	fallback string
}

var lineages = map[string]lineage{
	etcd:      {"etcd", "3.4", map[member.Series]string{"3.5": "3.5.36", "3.6": "3.6.17", "3.7": "3.7.4"}, "3.5.36"},
	zooKeeper: {"ZooKeeper", "3.6", map[member.Series]string{"3.8": "3.8.5", "3.9": "3.9.3"}, "3.9.3"},
}

// versionPattern also takes a series, and the suffixes of Bitnami's and Kubernetes' builds.
var versionPattern = regexp.MustCompile(`^v?(3\.(?:0|[1-9][0-9]?)(?:\.(?:0|[1-9][0-9]{0,2}))?)(?:[-_][-\w.]*)?$`)

// CheckVersion is for Options.Version.
func CheckVersion(text string) error {
	if !versionPattern.MatchString(text) {
		return errors.New("it must be a version of etcd or ZooKeeper, such as 3.5.21")
	}
	return nil
}

func splitImage(image string) (repository, tag string) {
	image, _, _ = strings.Cut(image, "@")
	if i := strings.LastIndexAny(image, ":/"); i >= 0 && image[i] == ':' {
		return image[:i], image[i+1:]
	}
	return image, ""
}

// imageVersion is empty unless the image is called after the store. Others, such as Confluent's, count their own releases.
func imageVersion(store, image string) string {
	repository, tag := splitImage(image)
	if name := path.Base(repository); (name == store || strings.HasSuffix(name, "coreos-"+store)) && versionPattern.MatchString(tag) {
		return tag
	}
	return ""
}

// setVersion takes what the source says of its version, which may be nothing. It returns the series that runs, if that is known.
func (d *draft) setVersion(said string) (member.Series, error) {
	l := lineages[d.old.store]
	if d.spec.Version = l.fallback; d.Version != "" {
		said = d.Version
	}
	match := versionPattern.FindStringSubmatch(said)
	if match == nil {
		return "", nil
	}
	runs, series := match[1], member.SeriesOf(match[1])
	switch release, supported := l.releases[series]; {
	case supported && runs == string(series):
		d.spec.Version = release
	case supported:
		d.spec.Version = runs
	case member.SeriesOf(l.fallback).Before(series):
		return "", fmt.Errorf("it runs %s %s, which is newer than any that this release of Quorate runs", l.title, runs)
	case series.Before(l.oldest):
		d.warn("It runs %s %s, which the operator will refuse. Upgrade it to %s or later first.", l.title, runs, l.oldest)
	case d.old.store == etcd:
		d.foreseeCopy("It runs etcd " + runs)
	default:
		d.warn("It runs %s %s, and is upgraded to %s on the way.", l.title, runs, l.fallback)
	}
	return series, nil
}

func (d *draft) warnOfGuessedVersion() {
	d.warn("Its image does not say which version of %s it runs, so spec.version is %s. If that does not fit, the operator's check "+
		"names the right series before it changes anything; --store-version says it now.", lineages[d.old.store].title, d.spec.Version)
}
