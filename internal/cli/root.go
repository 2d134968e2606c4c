package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
)

const about = `Look after the etcd and ZooKeeper clusters that Quorate runs.

A name alone finds a cluster of either kind. Should two share one, write etcd/NAME
or zookeeper/NAME. Kubernetes is found as kubectl finds it, with the same flags.

Exit codes:
  0    done, or all is well
  1    it failed, or you declined
  2    the command line is wrong
  3    status: a cluster is not healthy
  4    status: a cluster takes no writes
  5    --timeout has passed, and the operation goes on
  130  interrupted, and the operation goes on`

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use: "quorate", Short: "Look after etcd and ZooKeeper clusters", Long: about, Version: a.Version,
		Annotations: map[string]string{cobra.CommandDisplayNameAnnotation: a.name},
		Example: a.examples(
			"Every cluster, worst first", "status -A",
			"One cluster in full", "status main"),
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := cmd.ValidateFlagGroups()
			a.started = err == nil
			return err
		},
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	a.flags.AddFlags(root.PersistentFlags())
	_ = root.RegisterFlagCompletionFunc("namespace", a.completeNamespace)
	_ = root.RegisterFlagCompletionFunc("context", a.completeContext)

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Looking:", []*cobra.Command{a.status(), a.connect(), a.report()}},
		{"Operating:", append(a.operations(), a.pause(), a.resume(), a.rollout())},
		{"Getting data back:", []*cobra.Command{a.restore(), a.recover(), a.archive()}},
		{"Installing:", []*cobra.Command{a.importer(), a.images(), a.release()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(&cobra.Command{
		Use: "options", Short: "List kubectl's flags, which every command takes", Args: cobra.NoArgs,
		Example: a.examples("The flags", "options"),
		Run:     func(*cobra.Command, []string) { fmt.Fprint(a.Out, root.PersistentFlags().FlagUsages()) },
	})
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		usage(cmd.OutOrStdout(), cmd)
		fmt.Fprintf(cmd.OutOrStdout(), "\n'%s options' lists kubectl's flags, such as --namespace and --context.\n", a.name)
		return nil
	})
	return root
}

// examples takes pairs of a comment and the arguments.
func (a *app) examples(pairs ...string) string {
	var all []string
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, fmt.Sprintf("  # %s\n  %s %s", pairs[i], a.name, pairs[i+1]))
	}
	return strings.Join(all, "\n\n")
}

// usage leaves out kubectl's flags, which would bury a command's own.
func usage(w io.Writer, cmd *cobra.Command) {
	line := strings.TrimSuffix(cmd.UseLine(), " [flags]")
	if cmd.HasAvailableSubCommands() {
		line += " COMMAND"
	}
	fmt.Fprintf(w, "Usage:\n  %s\n", line)
	for _, group := range append(cmd.Groups(), &cobra.Group{Title: "Commands:"}) {
		title := "\n" + group.Title + "\n"
		if group.ID == "" && len(cmd.Groups()) > 0 {
			title = "\nOther:\n"
		}
		for _, sub := range cmd.Commands() {
			if sub.GroupID == group.ID && sub.IsAvailableCommand() {
				fmt.Fprintf(w, "%s  %-12s %s\n", title, sub.Name(), sub.Short)
				title = ""
			}
		}
	}
	if cmd.HasExample() {
		fmt.Fprintf(w, "\nExamples:\n%s\n", cmd.Example)
	}
	if flags := cmd.LocalNonPersistentFlags(); flags.HasAvailableFlags() {
		fmt.Fprintf(w, "\nFlags:\n%s", flags.FlagUsages())
	}
}

// WriteReference writes the help of every command as Markdown.
func WriteReference(w io.Writer) {
	fmt.Fprint(w, "# Command line reference\n\n<!-- Generated from internal/cli by `make generate`. -->\n\n",
		"This is the help of each command. [The command line](command-line.md) says how to install it, and how to read a status.\n")
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		fmt.Fprintf(w, "\n## %s\n\n```text\n%s\n\n", cmd.CommandPath(), cmd.Long)
		usage(w, cmd)
		fmt.Fprint(w, "```\n")
		for _, sub := range cmd.Commands() {
			if sub.Long != "" {
				visit(sub)
			}
		}
	}
	visit(newApp(Options{Out: io.Discard, Err: io.Discard}, "quorate").root())
}
