// Serve answers HTTP requests with a model that the tabular example saved:
//
//	curl -d '[{"width": 3.5, "colour": "red"}]' http://127.0.0.1:8080/predict
//
// The model must have been trained without -forest. A request has 1 to 1,024 rows and
// up to 1 MiB. A row has a key for each feature, with null for a missing value, and its
// answer has "class" and "probability", or "value". Batches are padded to a power of
// two, so eleven programs serve every size.
//
// The server listens on loopback unless -addr says otherwise, and has no
// authentication.
package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/examples/shared/cli"
	"github.com/reprise-ml/reprise/examples/tabular/tablemodel"
	"github.com/reprise-ml/reprise/xla"
)

func main() { cli.Main(run) }

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	flags := cli.Flags("serve [flags] MODEL\n\nAnswers POST /predict, a JSON list of rows, with a model from the tabular example.\n"+
		"MODEL is that example's -dir, or a checkpoint in it.", stderr)
	address := flags.String("addr", "127.0.0.1:8080", "the `address` to listen on")
	var options reprise.Options
	xla.AddFlag(flags, &options.Device)
	paths, err := cli.Parse(flags, args, 1)
	if err != nil {
		return err
	}
	model, encoder, err := tablemodel.Load(paths[0])
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		return errors.WithStack(err)
	}
	fmt.Fprintf(stdout, "listening on http://%s/predict\n", listener.Addr())

	routes := http.NewServeMux()
	routes.Handle("POST /predict", newPredictor(model, encoder, options))
	server := &http.Server{Handler: routes, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return errors.WithStack(err)
	case <-ctx.Done():
		stop() // a second Ctrl-C need not wait for the requests under way
		return errors.WithStack(server.Shutdown(context.WithoutCancel(ctx)))
	}
}
