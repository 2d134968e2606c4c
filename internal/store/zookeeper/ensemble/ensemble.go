// Package ensemble reads and writes ZooKeeper's dynamic configuration: the list
// of servers that is in /zookeeper/config and in a file beside zoo.cfg. It
// touches neither the disk nor the network.
package ensemble

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/quorate-dev/quorate/internal/member"
	"github.com/quorate-dev/quorate/internal/store/zookeeper/settings"
)

// MaxID is the last server ID. A session's ID has one byte for it, and 255 is
// taken by nodes with a time to live.
const MaxID = 254

// ID is a server's number.
type ID int64

// ParseID is the inverse of ID.Member.
func ParseID(id member.ID) (ID, error) {
	n, err := strconv.ParseInt(string(id), 10, 64)
	if err != nil || ID(n).Member() != id {
		return 0, fmt.Errorf("%q is not the ID of a ZooKeeper server", id)
	}
	return ID(n), nil
}

// Member spells the ID as myid does.
func (id ID) Member() member.ID { return member.ID(strconv.FormatInt(int64(id), 10)) }

// Server is one line of a configuration.
type Server struct {
	ID ID
	// Address is all that follows the "=". Someone else's is passed on as it is.
	Address string
}

// Voter returns a server on Quorate's ports. It names no client
// port, so that the list need not change with the TLS mode.
func Voter(id ID, host string) Server { return server(id, host, "participant") }

// Observer is as Voter, for a server that follows without a vote.
func Observer(id ID, host string) Server { return server(id, host, "observer") }

func server(id ID, host, role string) Server {
	quorum := net.JoinHostPort(host, strconv.Itoa(settings.QuorumPort))
	return Server{ID: id, Address: fmt.Sprintf("%s:%d:%s", quorum, settings.ElectionPort, role)}
}

// Host is the server's name or address, without its ports.
func (s Server) Host() string {
	if rest, ok := strings.CutPrefix(s.Address, "["); ok {
		host, _, _ := strings.Cut(rest, "]")
		return host
	}
	host, _, _ := strings.Cut(s.Address, ":")
	return host
}

// Votes reports whether the server counts towards a quorum.
func (s Server) Votes() bool {
	peer, _, _ := strings.Cut(s.Address, ";")
	return !strings.HasSuffix(peer, ":observer")
}

// Config is a list of servers.
type Config struct {
	// Version is the zxid that committed it. A list that none did has zero, and
	// gives way to any other.
	Version int64
	Servers []Server
}

// Parse reads a configuration, which must have a voter.
func Parse(text string) (Config, error) {
	var c Config
	for _, line := range strings.Fields(text) {
		key, value, _ := strings.Cut(line, "=")
		var err error
		if number, ok := strings.CutPrefix(key, "server."); ok && value != "" {
			var id ID
			id, err = ParseID(member.ID(number))
			c = c.With(Server{ID: id, Address: value})
		} else if key == "version" {
			c.Version, err = strconv.ParseInt(value, 16, 64)
		} else {
			err = strconv.ErrSyntax
		}
		if err != nil {
			return Config{}, fmt.Errorf("%.40q is no line of a list of servers", line)
		}
	}
	if !slices.ContainsFunc(c.Servers, Server.Votes) {
		return Config{}, fmt.Errorf("a list of %d servers has no voter", len(c.Servers))
	}
	return c, nil
}

// Lines spells the servers, without the version.
func (c Config) Lines() []string {
	lines := make([]string, len(c.Servers))
	for i, s := range c.Servers {
		lines[i] = fmt.Sprintf("server.%d=%s", s.ID, s.Address)
	}
	return lines
}

// Find returns the server with an ID.
func (c Config) Find(id ID) (Server, bool) {
	if i := slices.IndexFunc(c.Servers, func(s Server) bool { return s.ID == id }); i >= 0 {
		return c.Servers[i], true
	}
	return Server{}, false
}

// With returns a copy in which a server is added or replaced.
func (c Config) With(s Server) Config {
	c = c.Without(s.ID)
	c.Servers = append(c.Servers, s)
	slices.SortFunc(c.Servers, func(a, b Server) int { return cmp.Compare(a.ID, b.ID) })
	return c
}

// Without returns a copy that lacks a server.
func (c Config) Without(id ID) Config {
	c.Servers = slices.DeleteFunc(slices.Clone(c.Servers), func(s Server) bool { return s.ID == id })
	return c
}
