// Package image builds container images without Docker: the product's, and
// those that the lab runs. The same inputs give the same bytes. The product
// never imports it.
package image

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/google/renameio/v2"
)

// An entry is a folder, unless it has a source or a link.
type entry struct {
	path   string
	mode   int64
	source string // the file on this machine to copy
	link   string // the target of a symbolic link
}

// A layer lists its entries, folders before their contents.
type layer []entry

// A recipe is all that goes into an image.
type recipe struct {
	tag    string
	arch   string
	config v1.Config
	layers []layer
}

// pack leaves the layer uncompressed: it is loaded far more often than pushed.
func (l layer) pack() (v1.Layer, error) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, e := range l {
		header := &tar.Header{Name: e.path, Mode: e.mode, Typeflag: tar.TypeDir, ModTime: time.Unix(0, 0)}
		var content []byte
		switch {
		case e.link != "":
			header.Typeflag, header.Linkname = tar.TypeSymlink, e.link
		case e.source != "":
			var err error
			if content, err = os.ReadFile(e.source); err != nil {
				return nil, err
			}
			header.Typeflag, header.Size = tar.TypeReg, int64(len(content))
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(content); err != nil {
			return nil, err
		}
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	return static.NewLayer(packed.Bytes(), types.DockerUncompressedLayer), nil
}

// write replaces the file at path with an archive of the image.
func (r recipe) write(path string) error {
	tag, err := name.NewTag(r.tag)
	if err != nil {
		return err
	}
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: r.arch, Config: r.config, RootFS: v1.RootFS{Type: "layers"},
	})
	if err != nil {
		return err
	}
	for _, l := range r.layers {
		packed, err := l.pack()
		if err != nil {
			return fmt.Errorf("pack %s: %w", r.tag, err)
		}
		if img, err = mutate.AppendLayers(img, packed); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := renameio.NewPendingFile(path, renameio.WithPermissions(fs.FileMode(0o644)))
	if err != nil {
		return err
	}
	defer func() { _ = f.Cleanup() }()
	if err := tarball.Write(tag, img, f); err != nil {
		return err
	}
	return f.CloseAtomicallyReplace()
}

// Push uploads the image in an archive, with the credentials of `docker login`.
func Push(ctx context.Context, archive string, to name.Tag) error {
	img, err := tarball.ImageFromPath(archive, nil)
	if err != nil {
		return err
	}
	if err := remote.Write(to, img, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
		return fmt.Errorf("push %s: %w", to, err)
	}
	return nil
}
