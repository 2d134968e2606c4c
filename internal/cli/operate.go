package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/quorate-dev/quorate/api/v1alpha1"
	"github.com/quorate-dev/quorate/internal/cli/show"
)

type action = v1alpha1.ClusterOperationSpec

// operations are the commands that lose no data, and so ask no questions.
func (a *app) operations() []*cobra.Command {
	var finish bool
	rotate := a.operation(&cobra.Command{
		Use: "rotate-ca NAME", Short: "Replace the CAs that Quorate has made",
		Long: `Replace the CAs that Quorate has made, in two steps. After the first, the old CAs
and the new are both trusted. Take the second once every client has the new client Secret.`,
		Example: a.examples("Trust new CAs, and issue from them", "rotate-ca main", "Shut out the clients of the old", "rotate-ca main --finish"),
	}, func(string) action { return action{RotateCA: &v1alpha1.RotateCA{Finish: finish}} })
	rotate.Flags().BoolVar(&finish, "finish", false, "take the second step, and drop the old CAs")

	var wrongData bool
	replace := a.operation(&cobra.Command{
		Use: "replace NAME MEMBER", Short: "Rebuild a member on a new volume",
		Long: `Put a new member, on a new volume, in the place of one. One that serves stays until
its successor votes. While the members' data differs and no majority agrees, it takes --wrong-data.`,
		Example: a.examples("Leave a doubtful disk behind", "replace main main-1", "Settle a dispute against main-0", "replace main main-0 --wrong-data"),
		Args:    cobra.ExactArgs(2),
	}, func(member string) action {
		return action{Replace: &v1alpha1.Replace{Member: member, WrongData: wrongData}}
	})
	replace.Flags().BoolVar(&wrongData, "wrong-data", false, "say that this member's data is wrong, so that the others' prevails")

	return []*cobra.Command{
		a.operation(&cobra.Command{
			Use: "restart NAME [MEMBER]", Short: "Give members new pods, one at a time",
			Long:    "Give one member a new pod, or all in turn: those that are down first, the leader last.",
			Example: a.examples("All members", "restart main", "One", "restart main main-2"),
			Args:    cobra.RangeArgs(1, 2),
		}, func(member string) action { return action{Restart: &v1alpha1.Restart{Member: member}} }),
		replace,
		a.operation(&cobra.Command{
			Use: "move-leader NAME [MEMBER]", Short: "Have another member lead",
			Long:    "Have another member lead. ZooKeeper cannot be told whom to elect, so there the leader\nis restarted, and no member may be named.",
			Example: a.examples("Any other", "move-leader main", "This one", "move-leader main main-0"),
			Args:    cobra.RangeArgs(1, 2),
		}, func(member string) action { return action{MoveLeader: &v1alpha1.MoveLeader{To: member}} }),
		a.operation(&cobra.Command{
			Use: "defragment NAME", Short: "Shrink etcd's files, one member at a time",
			Long:    "Defragment the members of an etcd cluster one at a time, with their clients moved\nto the others. Quorate also does this by itself when it is needed.",
			Example: a.examples("After deleting many keys", "defragment main"),
		}, func(string) action { return action{Defragment: &v1alpha1.Defragment{}} }),
		rotate,
		a.operation(&cobra.Command{
			Use: "backup NAME", Short: "Take a full snapshot now",
			Long:    "Add a verified snapshot to the cluster's archive. It needs spec.backup.",
			Example: a.examples("Before a risky change", "backup main"),
		}, func(string) action { return action{Backup: &v1alpha1.TakeBackup{}} }),
		a.operation(&cobra.Command{
			Use: "drill NAME", Short: "Prove that the archive can be restored",
			Long:    "Rebuild the archive's latest point, start the store on it and compare that with the\ncluster. No member is touched.",
			Example: a.examples("Without waiting for the schedule", "drill main"),
		}, func(string) action { return action{Drill: &v1alpha1.Drill{}} }),
	}
}

// operation finishes a command that takes a cluster, and a member too if its Args allow.
func (a *app) operation(cmd *cobra.Command, describe func(member string) action) *cobra.Command {
	var f following
	f.bind(cmd)
	if cmd.ValidArgsFunction = a.completeMember; cmd.Args == nil {
		cmd.Args, cmd.ValidArgsFunction = cobra.ExactArgs(1), a.completeCluster
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.find(cmd.Context(), args[0])
		member := ""
		if err == nil && len(args) > 1 {
			member, err = c.member(args[1])
		}
		if err != nil {
			return err
		}
		return a.carryOut(cmd.Context(), &f, c, c.newOperation(cmd.Name(), describe(member)))
	}
	return a.withOutput(cmd)
}

func (c *cluster) newOperation(verb string, spec action) *v1alpha1.ClusterOperation {
	spec.Cluster = v1alpha1.ClusterReference{Kind: c.store.Name(), Name: c.GetName()}
	return &v1alpha1.ClusterOperation{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.GetNamespace(), GenerateName: c.GetName() + "-" + verb + "-"}, Spec: spec,
	}
}

// carryOut creates an operation, and follows it to its result.
func (a *app) carryOut(ctx context.Context, f *following, c *cluster, op *v1alpha1.ClusterOperation) error {
	// Cut short by Ctrl-C, the request could leave an operation of which nobody is told.
	if err := c.kube.Create(context.WithoutCancel(ctx), op); err != nil {
		return err
	}
	a.say("Created ClusterOperation %s.", op.Name)
	if !f.wait {
		return a.printOperation(op, func(io.Writer) {})
	}
	ctx, cancel := f.within(ctx)
	defer cancel()
	err := a.follow(ctx, f, "", func(ctx context.Context) (progress, error) {
		var now v1alpha1.ClusterOperation
		if err := c.kube.Get(ctx, client.ObjectKeyFromObject(op), &now); apierrors.IsNotFound(err) {
			return progress{}, fmt.Errorf("%s is cancelled: %w", op.Name, errGone)
		} else if err != nil {
			return progress{}, err
		}
		op = &now
		return progress{op.Status.Message, op.Status.Phase.Ended()}, nil
	})
	if err != nil {
		return leftRunning(ctx, err, fmt.Sprintf("the operation goes on. Follow it with '%s status %s -n %s --watch', "+
			"or cancel it with 'kubectl delete clusteroperation %s -n %[3]s'", a.name, c.GetName(), op.Namespace, op.Name))
	}
	paint := show.Good
	if op.Status.Phase == v1alpha1.OperationFailed {
		paint, err = show.Bad, &exitError{code: exitFailed}
	}
	if err := a.printOperation(op, func(w io.Writer) {
		fmt.Fprintf(w, "%s: %s\n", paint(string(op.Status.Phase)), show.Text(op.Status.Message))
	}); err != nil {
		return err
	}
	return err
}

func (a *app) printOperation(op *v1alpha1.ClusterOperation, forPerson func(io.Writer)) error {
	op.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("ClusterOperation"))
	op.ManagedFields = nil
	return a.print(op, forPerson)
}
