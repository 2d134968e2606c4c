package image

import (
	"bytes"
	"debug/elf"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/quorate-dev/quorate/test/lab/zkbin"
)

func TestZooKeeperHasTheOfficialLayoutAndAllThatItLinks(t *testing.T) {
	archive, err := ZooKeeper(t.Context(), zkbin.Default)
	must(t, err)
	tag, err := name.NewTag("zookeeper:" + zkbin.Default)
	must(t, err)
	img, err := tarball.ImageFromPath(archive, &tag)
	must(t, err)
	config, err := img.ConfigFile()
	must(t, err)
	files := contents(t, img)

	onPath := strings.Split(strings.TrimPrefix(config.Config.Env[0], "PATH="), ":")
	home := "/apache-zookeeper-" + zkbin.Default + "-bin"
	for _, program := range []string{"/opt/java/openjdk/bin/java", "/usr/bin/bash", home + "/bin/zkServer.sh", home + "/bin/zkCli.sh"} {
		if len(files[program[1:]]) == 0 || !slices.Contains(onPath, path.Dir(program)) {
			t.Errorf("%s is missing, or not on the PATH %v", program, onPath)
		}
	}
	if config.Config.User != "" {
		t.Errorf("got the user %q, want none", config.Config.User)
	}

	names := map[string]bool{}
	for file := range files {
		names[path.Base(file)] = true
	}
	for file, content := range files {
		if !bytes.HasPrefix(content, []byte(elf.ELFMAG)) {
			continue
		}
		program, err := elf.NewFile(bytes.NewReader(content))
		must(t, err)
		libraries, err := program.ImportedLibraries()
		must(t, err)
		for _, library := range libraries {
			if !names[library] {
				t.Errorf("%s links %s, which the image lacks", file, library)
			}
		}
	}
}
