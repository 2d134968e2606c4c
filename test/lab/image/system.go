package image

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quorate-dev/quorate/test/lab/workspace"
)

var systemPackages = []string{"bash", "busybox-static", "libc6", "libgcc-s1", "libstdc++6", "libtinfo6", "zlib1g"}

// systemLibraries are all that bash and a Java runtime without graphics link.
var systemLibraries = []string{"libc.so.6", "libgcc_s.so.1", "libm.so.6", "libstdc++.so.6", "libtinfo.so.6", "libz.so.1"}

var systemFiles = map[string]string{
	"etc/group":         "root:x:0:\nzookeeper:x:1000:\n",
	"etc/nsswitch.conf": "hosts: files dns\n",
	"etc/passwd":        "root:x:0:0::/root:/bin/bash\nzookeeper:x:1000:1000::/home/zookeeper:/bin/sh\n",
}

// system picks what a shell script and a Java runtime need out of
// systemPackages, which are unpacked under root.
func system(ctx context.Context, root string) (layer, error) {
	bash, busybox := filepath.Join(root, "bin/bash"), filepath.Join(root, "bin/busybox")
	loader, err := interpreter(bash)
	if err != nil {
		return nil, err
	}
	files := append(folders("etc", "usr", "usr/bin", "usr/lib", filepath.Dir(loader)),
		entry{path: "tmp", mode: 0o1777},
		entry{path: "bin", mode: 0o777, link: "usr/bin"},
		entry{path: loader, mode: 0o755, source: filepath.Join(root, loader)},
		entry{path: "usr/bin/bash", mode: 0o755, source: bash},
		entry{path: "usr/bin/busybox", mode: 0o755, source: busybox},
	)
	applets, err := appletLinks(ctx, busybox, "usr/bin")
	if err != nil {
		return nil, err
	}
	files = append(files, applets...)
	for _, name := range systemLibraries {
		inLib, _ := filepath.Glob(filepath.Join(root, "lib/*", name))
		inUsr, _ := filepath.Glob(filepath.Join(root, "usr/lib/*", name))
		found := slices.Concat(inLib, inUsr)
		if len(found) == 0 {
			return nil, fmt.Errorf("none of %v holds %s", systemPackages, name)
		}
		files = append(files, entry{path: "usr/lib/" + name, mode: 0o755, source: found[0]})
	}
	for _, path := range slices.Sorted(maps.Keys(systemFiles)) {
		source := filepath.Join(root, filepath.Base(path))
		if err := os.WriteFile(source, []byte(systemFiles[path]), 0o644); err != nil {
			return nil, err
		}
		files = append(files, entry{path: path, mode: 0o644, source: source})
	}
	return files, nil
}

// interpreter returns the path, within an image, of a program's dynamic loader.
func interpreter(program string) (string, error) {
	f, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer f.Close()
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_INTERP {
			path, err := io.ReadAll(segment.Open())
			return strings.Trim(string(path), "/\x00"), err
		}
	}
	return "", fmt.Errorf("%s names no loader", program)
}

// appletLinks returns a link in dir for each of the tools that a busybox there can be.
func appletLinks(ctx context.Context, busybox, dir string) (layer, error) {
	applets, err := workspace.Output(exec.CommandContext(ctx, busybox, "--list"))
	var links layer
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" {
			links = append(links, entry{path: dir + "/" + applet, mode: 0o777, link: "busybox"})
		}
	}
	return links, err
}

func folders(paths ...string) layer {
	var l layer
	for _, path := range paths {
		l = append(l, entry{path: path, mode: 0o755})
	}
	return l
}

// tree returns a folder of this machine as the image's folder at, readable by any user.
func tree(dir, at string) (layer, error) {
	var l layer
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		e := entry{path: filepath.Join(at, name), mode: 0o755, source: filepath.Join(dir, name)}
		info, err := os.Stat(e.source)
		switch {
		case err != nil:
			return err
		case info.IsDir():
			e.source = ""
		case info.Mode()&0o100 == 0:
			e.mode = 0o644
		}
		l = append(l, e)
		return nil
	})
	return l, err
}
