//go:build !linux

package lab

import (
	"context"
	"syscall"
)

// Only Linux has what these need. They exist so that callers compile
// everywhere and can report what Supported says.

func ownNamespaces() *syscall.SysProcAttr         { return nil }
func killAndWait(int) error                       { return Supported() }
func shareMounts(string) error                    { return Supported() }
func unmount(string) error                        { return Supported() }
func inNetwork(string, func() error) error        { return Supported() }
func createHub() error                            { return Supported() }
func connectNode(node, int) error                 { return Supported() }
func disconnectNode(node) error                   { return Supported() }
func setCable(node, bool) error                   { return Supported() }
func deleteNetwork(string) error                  { return Supported() }
func (state) runNode(context.Context, node) error { return Supported() }
