package agent

import (
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"

	"github.com/quorate-dev/quorate/internal/member"
)

// trust holds the certificates in each CA file that a store reads only as it starts.
type trust map[string][]string

// readTrust leaves out a file that cannot be read.
func readTrust(dir string) trust {
	t := trust{}
	for _, name := range []string{member.PeerCAFile, member.ClientCAFile} {
		rest, _ := os.ReadFile(filepath.Join(dir, name))
		for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
			t[name] = append(t[name], string(block.Bytes))
		}
	}
	return t
}

// replaced names a file that now has no certificate in common with t, or returns
// "". Such a store is about to trust nobody. A rotation, in which the old and
// the new overlap, is for the operator to roll out one member at a time.
func (t trust) replaced(now trust) string {
	for name, certs := range now {
		kept := slices.ContainsFunc(certs, func(cert string) bool { return slices.Contains(t[name], cert) })
		if len(t[name]) > 0 && !kept {
			return name
		}
	}
	return ""
}
