package lab

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

// A Cut says which of a pod's traffic to drop. The zero value drops all of it,
// except the kubelet's probes.
type Cut struct {
	// Peers limits the cut to these pods of the same namespace.
	Peers []string
	// Ports limits the cut to connections to or from these ports, as pods see them.
	Ports []int
}

// CutOff silently drops a pod's packets in both directions, on open
// connections too, and whether or not they go through a Service. The cut
// holds for the IPs that the pods have now, until heal is called or the pod's
// node is powered off.
func (l *Lab) CutOff(ctx context.Context, namespace, pod string, cut Cut) (heal func() error, err error) {
	var nodeName string
	var ips []string
	for i, name := range append([]string{pod}, cut.Peers...) {
		object, err := l.client.CoreV1().Pods(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		if object.Status.PodIP == "" {
			return nil, fmt.Errorf("pod %s/%s has no IP yet", namespace, name)
		}
		if i == 0 {
			nodeName = object.Spec.NodeName
		}
		ips = append(ips, object.Status.PodIP)
	}
	table := "table ip cut_" + rand.Text()
	if err := l.nft(nodeName, table+" {\n"+dropChain(ips[0], ips[1:], cut.Ports)+"}\n"); err != nil {
		return nil, err
	}
	return func() error {
		if !running(nodeName) {
			return nil
		}
		// Adding first makes the deletion succeed on a table that has gone.
		return l.nft(nodeName, "add "+table+"\ndelete "+table+"\n")
	}, nil
}

// dropChain hooks into the node's forwarding, where a Service's IP has already
// been replaced by a pod's.
func dropChain(ip string, peers []string, ports []int) string {
	byPort := []string{""}
	if len(ports) > 0 {
		var numbers []string
		for _, port := range ports {
			numbers = append(numbers, strconv.Itoa(port))
		}
		set := "{ " + strings.Join(numbers, ", ") + " }"
		byPort = []string{"meta l4proto { tcp, udp } th sport " + set, "meta l4proto { tcp, udp } th dport " + set}
	}
	var chain strings.Builder
	chain.WriteString("chain forward {\ntype filter hook forward priority -200\n")
	for own, other := range map[string]string{"saddr": "daddr", "daddr": "saddr"} {
		byAddress := fmt.Sprintf("ip %s %s", own, ip)
		if len(peers) > 0 {
			byAddress += fmt.Sprintf(" ip %s { %s }", other, strings.Join(peers, ", "))
		}
		for _, match := range byPort {
			fmt.Fprintln(&chain, byAddress, match, "drop")
		}
	}
	return chain.String() + "}\n"
}

func (l *Lab) nft(nodeName, script string) error {
	cmd := l.state.tool("nft", "--file", "-")
	cmd.Stdin = strings.NewReader(script)
	return inNetwork(nodeName, func() error { return workspace.Run(cmd) })
}
