package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/quorate-dev/quorate/internal/cli/show"
	"github.com/quorate-dev/quorate/internal/migrate"
	"github.com/quorate-dev/quorate/internal/migrate/documents"
)

const aboutImport = `Write the manifest that takes over a cluster which another tool runs. It changes nothing.

The source is etcd-druid's Etcd (etcd/NAME), pravega's ZookeeperCluster
(zookeepercluster/NAME), or a StatefulSet such as Bitnami's (statefulset/NAME).

The manifest goes to standard output. The report goes to standard error: what became of
each field, what to beware of, and the steps that the old tool needs. It shows no secret.
With --output, both are in one List, the manifests as items and the rest as reports.

A file is YAML or JSON of at most %d MiB and %d objects. Each cluster in it is imported,
unless you name one. Kubernetes is not asked then, so the Services, Secrets and ConfigMaps
beside a source count only if they are in the file.`

// imported is a List, so that kubectl takes it as well.
type imported struct {
	metav1.TypeMeta `json:",inline"`
	Items           []*unstructured.Unstructured `json:"items"`
	Reports         []migrate.Report             `json:"reports"`
}

func (a *app) importer() *cobra.Command {
	var file string
	var o migrate.Options
	cmd := &cobra.Command{
		Use: "import [KIND/NAME] [-f FILE]", Short: "Write the manifest that takes over another tool's cluster",
		Long: fmt.Sprintf(aboutImport, documents.MaxSize>>20, documents.MaxObjects),
		Example: a.examples(
			"From a chart's StatefulSet", "import statefulset/my-etcd",
			"From etcd-druid, which is known to run 3.5", "import etcd/main --store-version 3.5.27",
			"From a file, under another name", "import -f zookeeper.yaml --name zk"),
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ref, err := a.parseImport(cmd, args, file, &o)
			if err != nil {
				return err
			}
			var imports []migrate.Import
			if file != "" {
				imports, err = a.importFile(cmd.Context(), file, ref, o)
			} else {
				imports, err = a.importLive(cmd.Context(), *ref, o)
			}
			if err != nil {
				return err
			}
			return a.printImports(imports)
		},
	}
	cmd.Flags().StringVarP(&file, "filename", "f", "", "read this file, or - for standard input")
	cmd.Flags().StringVar(&o.Name, "name", "", "the new cluster's name (default: the old one's, unless that would collide)")
	cmd.Flags().StringVar(&o.Version, "store-version", "", "the version that the old cluster runs (default: its image's tag, where that says)")
	return a.withOutput(cmd)
}

// parseImport completes the options. The reference is nil for all of a file.
func (a *app) parseImport(cmd *cobra.Command, args []string, file string, o *migrate.Options) (*migrate.Ref, error) {
	if err := migrate.CheckName(o.Name); err != nil && cmd.Flags().Changed("name") {
		return nil, misuse("--name %q: %w", o.Name, err)
	}
	if err := migrate.CheckVersion(o.Version); err != nil && cmd.Flags().Changed("store-version") {
		return nil, misuse("--store-version %q: %w", o.Version, err)
	}
	for _, store := range a.Stores {
		o.Kinds = append(o.Kinds, store.Kind)
	}
	// Without these, a printed command would reach another Kubernetes than the one that was read.
	for _, name := range []string{"kubeconfig", "context", "cluster", "server"} {
		if flag := cmd.Flag(name); flag.Changed {
			o.Kubectl = append(o.Kubectl, "--"+name+"="+flag.Value.String())
		}
	}
	if len(args) == 0 && file == "" {
		return nil, misuse("name what to import, as in statefulset/NAME, or a file with -f")
	} else if len(args) == 0 {
		return nil, nil
	}
	ref, err := migrate.ParseRef(args[0])
	if err != nil {
		return nil, misuse("%w; a file goes after -f", err)
	}
	return &ref, nil
}

func (a *app) importFile(ctx context.Context, file string, only *migrate.Ref, o migrate.Options) ([]migrate.Import, error) {
	o.Namespace = *a.flags.Namespace
	in, name := a.In, "standard input"
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		in, name = opened, file
	}
	// Ctrl-C is caught, and must still end the wait for a terminal or a pipe.
	pipe, fill := io.Pipe()
	defer pipe.Close()
	defer context.AfterFunc(ctx, func() { _ = fill.CloseWithError(ctx.Err()) })()
	go func() {
		_, err := io.Copy(fill, in)
		_ = fill.CloseWithError(err)
	}()
	imports, others, err := migrate.FromFile(pipe, only, o)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		err = unreadable.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(others) > 0 {
		a.say("Also in %s, and not imported: %s.", name, migrate.Some(others))
	}
	return imports, nil
}

func (a *app) importLive(ctx context.Context, ref migrate.Ref, o migrate.Options) ([]migrate.Import, error) {
	in, err := a.scope(false)
	if err != nil {
		return nil, err
	}
	if mapper, ok := in.RESTMapper().(*meta.DefaultRESTMapper); ok {
		for _, kind := range migrate.ForeignKinds() {
			mapper.Add(kind, meta.RESTScopeNamespace)
		}
	}
	o.Namespace = in.namespace
	done, err := migrate.FromKubernetes(ctx, in, ref, o)
	// A read that was cut short would pass for an object that is not seen.
	return []migrate.Import{done}, cmp.Or(err, ctx.Err())
}

func (a *app) printImports(imports []migrate.Import) error {
	result := imported{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}}
	for _, done := range imports {
		result.Items, result.Reports = append(result.Items, done.Manifest), append(result.Reports, done.Report)
	}
	if a.format != "" {
		return a.print(result, nil)
	}
	for _, manifest := range result.Items {
		text, err := yaml.Marshal(manifest)
		if err == nil {
			_, err = fmt.Fprintf(a.Out, "---\n%s", text)
		}
		if err != nil {
			return err
		}
	}
	for _, report := range result.Reports {
		showImport(a.log, report)
	}
	return nil
}

// showImport ends with the steps, which so stay on the screen.
func showImport(w io.Writer, r migrate.Report) {
	heading := func(title string, n int) {
		if n > 0 {
			fmt.Fprintf(w, "\n%s\n", show.Strong(title))
		}
	}
	paragraph := func(bullet, text string) {
		const width = 110
		// Only spaces break a line, so that a name can still be copied or searched for.
		indent, line := strings.Repeat(" ", len(bullet)), bullet
		for i, word := range strings.Fields(show.Text(text)) {
			if i > 0 && ansi.StringWidth(line+word) > width {
				fmt.Fprintln(w, strings.TrimRight(line, " "))
				line = indent
			}
			line += word + " "
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
	}
	fmt.Fprintf(w, "\n%s\n", show.Strong(show.Text(r.Source+" becomes "+r.Cluster)))

	heading("Mapped", len(r.Mapped))
	for _, e := range r.Mapped {
		fmt.Fprintf(w, "  %s %s %s\n", show.Text(e.Field), show.Faint("->"), show.Text(e.To))
	}
	for _, field := range r.Defaults {
		fmt.Fprintf(w, "  %s %s\n", show.Faint("the old default ->"), show.Text(field))
	}

	heading("Left out", len(r.LeftOut))
	var reasons []string
	fields := map[string][]string{}
	for _, e := range r.LeftOut {
		if fields[e.Reason] == nil {
			reasons = append(reasons, e.Reason)
		}
		fields[e.Reason] = append(fields[e.Reason], show.Text(e.Field))
	}
	for _, reason := range reasons {
		fmt.Fprintf(w, "  %s:\n    %s\n", show.Text(reason), strings.Join(fields[reason], "\n    "))
	}

	heading("Warnings", len(r.Warnings))
	for _, warning := range r.Warnings {
		paragraph("  - ", warning)
	}
	steps := func(title string, steps []migrate.Step) {
		heading(title, len(steps))
		for i, step := range steps {
			paragraph(fmt.Sprintf("  %d. ", i+1), step.Text)
			for _, command := range step.Commands {
				fmt.Fprintf(w, "       %s\n", show.Text(command))
			}
		}
	}
	steps("Before you apply it", r.Before)
	steps("Once the new cluster is Ready, and the old pods are gone", r.After)
}
