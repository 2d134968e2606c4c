package rig

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-zookeeper/zk"
)

const (
	configNode = "/zookeeper/config"
	// rosterNode is where agents list the learners, for which ZooKeeper has no place.
	rosterNode = "/zookeeper/quorate"
)

type roster struct {
	Format   int       `json:"format"`
	Last     int       `json:"last"`
	Learners []learner `json:"learners"`
}

type learner struct {
	ID      int    `json:"id"`
	Host    string `json:"host"`
	Started bool   `json:"started"`
}

// roster returns a nil node until there has been a learner.
func (c zooKeeperConn) roster() (r roster, node *zk.Stat, err error) {
	text, node, err := c.zk.Get(rosterNode)
	if errors.Is(err, zk.ErrNoNode) {
		return roster{Format: 1}, nil, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	return r, node, err
}

// servers returns the lines of the configuration, by ID. They read "server.ID=HOST:PORT:PORT:ROLE".
func (c zooKeeperConn) servers() (map[string]string, error) {
	text, _, err := c.zk.Get(configNode)
	lines := map[string]string{}
	for line := range strings.FieldsSeq(string(text)) {
		key, _, _ := strings.Cut(line, "=")
		if id, ok := strings.CutPrefix(key, "server."); ok {
			lines[id] = line
		}
	}
	return lines, err
}

func (c zooKeeperConn) Members(ctx context.Context) (map[string]Member, error) {
	defer c.bound(ctx)()
	// In this order, a learner that is promoted in between is not missed.
	roster, _, err := c.roster()
	if err != nil {
		return nil, err
	}
	servers, err := c.servers()
	members := map[string]Member{}
	for id, line := range servers {
		_, address, _ := strings.Cut(line, "=")
		host, _, _ := strings.Cut(address, ":")
		err = errors.Join(err, c.route.enter(members, host, Member{ID: id, Learner: !strings.Contains(address, ":participant")}))
	}
	for _, l := range roster.Learners {
		if id := strconv.Itoa(l.ID); servers[id] == "" {
			err = errors.Join(err, c.route.enter(members, l.Host, Member{ID: id, Learner: true}))
		}
	}
	return members, err
}

func (c zooKeeperConn) AddLearner(ctx context.Context, seat string) (string, error) {
	defer c.bound(ctx)()
	roster, node, err := c.roster()
	if err != nil {
		return "", err
	}
	const lastFounder = 9
	roster.Last = max(roster.Last, lastFounder) + 1
	roster.Learners = append(roster.Learners, learner{ID: roster.Last, Host: c.route.host(seat)})
	text, err := json.Marshal(roster)
	switch {
	case err != nil:
	case node == nil:
		_, err = c.zk.Create(rosterNode, text, zk.FlagPersistent, zk.WorldACL(zk.PermRead))
	default:
		_, err = c.zk.Set(rosterNode, text, node.Version)
	}
	return strconv.Itoa(roster.Last), err
}

func (c zooKeeperConn) Remove(ctx context.Context, id string) error {
	defer c.bound(ctx)()
	servers, err := c.servers()
	if err != nil {
		return err
	}
	// An ensemble with TLS for its clients takes only a whole list.
	delete(servers, id)
	_, err = c.zk.Reconfig(slices.Collect(maps.Values(servers)), -1)
	return err
}
