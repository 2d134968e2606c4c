package agent

import (
	"encoding/pem"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store"
)

// loaded holds, by name, the files that a store reads only as it starts.
type loaded map[string]string

// readLoaded leaves out a file that cannot be read.
func (s *supervisor) readLoaded() loaded {
	names := s.forDriver().TrustFiles()
	if loader, ok := s.driver.(store.Loader); ok {
		names = append(names, loader.LoadsOnce()...)
	}
	files := loaded{}
	for _, name := range names {
		if text, err := os.ReadFile(filepath.Join(s.TLSDir, name)); err == nil || errors.Is(err, fs.ErrNotExist) && takenAway(name) {
			files[name] = string(text)
		}
	}
	return files
}

// takenAway reports whether a file says something by not being there.
func takenAway(name string) bool {
	return name == member.AcceptPlainFile || name == member.DialPlainFile
}

// tendFiles reports their edition, and any that a run has yet to take up. A restart for that
// is the operator's to make, one member at a time. It returns one for which there is no time.
func (s *supervisor) tendFiles(r *run) (replaced string) {
	edition, unloaded := member.ReadEdition(s.TLSDir), ""
	if r != nil {
		now := s.readLoaded()
		for _, name := range slices.Sorted(maps.Keys(now)) {
			if now[name] != r.loaded[name] {
				unloaded = name
			}
			if slices.Contains(s.forDriver().TrustFiles(), name) && disjoint(r.loaded[name], now[name]) {
				replaced = name
			}
		}
	}
	if report := s.board.current(); report.Edition != edition || report.Unloaded != unloaded {
		s.board.update(func(report *member.Report) { report.Edition, report.Unloaded = edition, unloaded })
	}
	return replaced
}

// disjoint reports whether two sets of CAs have none in common, so that a store with the old is about to trust nobody.
func disjoint(old, now string) bool {
	before, after := certificates(old), certificates(now)
	return len(before) > 0 && len(after) > 0 && !slices.ContainsFunc(after, func(cert string) bool { return slices.Contains(before, cert) })
}

func certificates(text string) (all []string) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		all = append(all, string(block.Bytes))
	}
	return all
}
