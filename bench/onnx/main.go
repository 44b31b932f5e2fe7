// Onnx times inference on models exported from PyTorch, in Reprise and in ONNX
// Runtime, and prints the result as Markdown. Run it at the root of the
// repository, on a quiet machine:
//
//	go run ./bench/onnx -python ENV/bin/python
//
// The Python needs torch, onnx, onnxruntime and numpy. The two sides run in turn,
// several rounds over, and each keeps its best median. A model whose outputs
// differ between them is an error.
//
// mobilenetv2, vit (ViT-S/16), minilm and gpt2-step are those of transformers, with
// random weights, and need that and onnxscript to be exported. gpt2-step goes through
// Model.Run, with a cache that grows from 128 tokens by one in each step.
//
// bert-int8 is the bert workload's model after nn.Quantize, against the same
// weights after ONNX Runtime's dynamic quantization. It needs safetensors too.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise/bench/internal/measure"
)

var (
	modelNames = []string{"mlp", "mlp-row", "bilstm", "encoder", "gpt", quantizedBERT}
	// realModels run with a batch of 1, or of the number after an @.
	realModels = []string{"resnet18", "mobilenetv2", "vit", "minilm", "gpt2-step"}
)

func init() {
	for _, name := range realModels {
		modelNames = append(modelNames, name, name+"@16")
	}
}

type settings struct {
	python, dir     string
	models          []string
	duration        time.Duration
	rounds, threads int
	profile         bool
}

func main() {
	var s settings
	flag.StringVar(&s.python, "python", "python3", "the Python `program` that has PyTorch and ONNX Runtime")
	flag.StringVar(&s.dir, "dir", "", "a `folder` that keeps the exported models between runs")
	models := flag.String("models", strings.Join(modelNames, ","), "what to time; \"real\" stands for "+strings.Join(realModels, ", ")+", at both batch sizes")
	seconds := flag.Float64("seconds", 2, "length of each timing")
	flag.IntVar(&s.rounds, "rounds", 3, "timings of each side")
	flag.IntVar(&s.threads, "threads", 2, "threads for each side")
	flag.BoolVar(&s.profile, "profile", false, "show where Reprise spends its time, in place of the comparison")
	flag.Parse()
	s.models, s.duration = strings.Split(*models, ","), time.Duration(*seconds*float64(time.Second))
	if *models == "real" {
		s.models = modelNames[slices.Index(modelNames, realModels[0]):]
	}
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, s, os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "onnx:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, w io.Writer) (err error) {
	if s.duration <= 0 || s.rounds < 1 || s.threads < 1 {
		return errors.New("-seconds, -rounds and -threads must be positive")
	}
	if i := slices.IndexFunc(s.models, func(name string) bool { return !slices.Contains(modelNames, name) }); i >= 0 {
		return errors.Errorf("unknown model %q: want some of %q", s.models[i], modelNames)
	}
	if s.dir == "" {
		if s.dir, err = os.MkdirTemp("", "reprise-onnx"); err != nil {
			return errors.WithStack(err)
		}
		defer os.RemoveAll(s.dir)
	}
	if err := s.exportMissing(ctx); err != nil {
		return err
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(s.threads))
	each := s.printProfile
	if !s.profile {
		each = s.printComparison
		fmt.Fprint(w, "| model | input | Reprise, ms | ONNX Runtime, ms | ratio | ratio of processor time |\n| --- | --- | ---: | ---: | ---: | ---: |\n")
	}
	for _, name := range s.models {
		load := loadExported
		if name == quantizedBERT {
			load = loadQuantized
		}
		m, err := load(ctx, filepath.Join(s.dir, name), s.profile)
		if err == nil {
			err = each(ctx, w, name, m)
		}
		if err != nil {
			return errors.WithMessage(err, name)
		}
		debug.FreeOSMemory()
	}
	return nil
}

func (s settings) printComparison(ctx context.Context, w io.Writer, name string, m *loaded) error {
	var ours, theirs []measure.Result
	for range s.rounds {
		own, err := m.time(ctx, s.duration)
		if err != nil {
			return err
		}
		peer, err := s.timePeer(ctx, name)
		if err != nil {
			return err
		}
		ours, theirs = append(ours, own), append(theirs, peer)
	}
	own, peer := fastest(ours), fastest(theirs)
	fmt.Fprintf(w, "| %s | %v | %.3g | %.3g | %.2f | %.2f |\n",
		name, cmp.Or(m.inputs["x"], m.inputs["input_ids"]).Shape(), own.MedianMS, peer.MedianMS, own.MedianMS/peer.MedianMS, own.CPUMS/peer.CPUMS)
	return nil
}

func (s settings) printProfile(ctx context.Context, w io.Writer, name string, m *loaded) error {
	if _, err := m.time(ctx, s.duration); err != nil {
		return err
	}
	fmt.Fprintf(w, "%s: %v\n", name, m.program.Stats())
	var total time.Duration
	profile := m.program.Profile()
	for _, op := range profile {
		total += op.Time
	}
	for _, op := range profile[:min(len(profile), 10)] {
		fmt.Fprintf(w, "%6.1f%%  %s\n", 100*op.Time.Seconds()/total.Seconds(), op.Op)
	}
	return nil
}
