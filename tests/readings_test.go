package tests

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reprise-ml/reprise/array"
	"github.com/reprise-ml/reprise/data"
	"github.com/reprise-ml/reprise/data/images"
	"github.com/reprise-ml/reprise/data/parquet"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/nn"
	"github.com/reprise-ml/reprise/nodes"
	"github.com/reprise-ml/reprise/optim"
	"github.com/reprise-ml/reprise/train"
)

// These are programs of the first release, on files that are now read differently. This
// file compiles in a checkout of that release, where -record wrote the folders of runs.
var record = flag.Bool("record", false, "record the stopped runs; only for a checkout of the first release")

const readings = version1 + "/readings/"

// A releasedProgram gives rows with "features" and "label". It may fit on the first part.
type releasedProgram struct {
	open    func(ctx context.Context) data.Source
	prepare func(ctx context.Context, rows data.Source) func(data.Source) data.Source

	stop       int
	needsRules bool
}

func openTable(name string) func(context.Context) data.Source {
	return func(ctx context.Context) data.Source {
		return must(data.Glob(ctx, readings+name, func(ctx context.Context, path string) (data.Source, error) {
			switch filepath.Ext(path) {
			case ".jsonl":
				return data.OpenJSONL(ctx, path, data.JSONLOptions{})
			case ".parquet":
				return parquet.Open(ctx, path, parquet.Options{})
			}
			return data.OpenCSV(ctx, path, data.CSVOptions{FileOptions: data.FileOptions{ChunkBytes: 200}})
		}))
	}
}

func gathering(label string, features ...string) func(context.Context, data.Source) func(data.Source) data.Source {
	return func(ctx context.Context, _ data.Source) func(data.Source) data.Source {
		return func(rows data.Source) data.Source {
			rows = must(data.Missing{Policy: data.DropMissing}.Apply(ctx, rows))
			return data.Zip(data.Gather(data.Select(rows, features...), "features", features...), data.Rename(data.Select(rows, label), label, "label"))
		}
	}
}

func encoding(ctx context.Context, rows data.Source) func(data.Source) data.Source {
	return must(data.FitEncoder(ctx, rows, data.EncoderOptions{Target: "y", Task: data.Regress})).Apply
}

func encodingAsSaved(ctx context.Context, rows data.Source) func(data.Source) data.Source {
	const path = readings + "encoder.json"
	if *record {
		encoder := must(data.FitEncoder(ctx, rows, data.EncoderOptions{Target: "y", Task: data.Regress}))
		must(0, os.WriteFile(path, must(json.Marshal(encoder)), 0o666))
	}
	encoder := new(data.Encoder)
	must(0, json.Unmarshal(must(os.ReadFile(path)), encoder))
	return encoder.Apply
}

var releasedPrograms = map[string]releasedProgram{
	"total":                {open: openTable("total-1.csv"), prepare: gathering("y", "x"), stop: 2},
	"total-between-epochs": {open: openTable("total-1.csv"), prepare: gathering("y", "x"), stop: 4},
	"shards":               {open: openTable("total-*.csv"), prepare: gathering("y", "x"), stop: 3},
	"regions":              {open: openTable("regions.csv"), prepare: gathering("y", "x"), stop: 2},
	"photos": {stop: 1,
		open: func(ctx context.Context) data.Source {
			return must(images.Open(ctx, readings+"folder", images.Options{}))
		},
		prepare: gathering("label", "image"),
	},
	"saved-encoder": {open: openTable("sales.csv"), prepare: encodingAsSaved, stop: 2},
	"same-encoder":  {open: openTable("plain.csv"), prepare: encoding, stop: 2},
	"same-vocabulary": {open: openTable("sales.csv"), stop: 2,
		prepare: func(ctx context.Context, rows data.Source) func(data.Source) data.Source {
			vocabulary := must(data.FitVocabulary(ctx, rows, "zip", data.VocabularyOptions{}))
			return func(rows data.Source) data.Source {
				return gathering("y", "zip")(ctx, nil)(vocabulary.Apply(rows, "zip"))
			}
		},
	},

	"other-encoder": {open: openTable("sales.csv"), prepare: encoding, stop: 2, needsRules: true},
	"other-roles":   {open: openTable("roles.csv"), prepare: encoding, stop: 2, needsRules: true},
	"other-scale": {open: openTable("total-1.csv"), stop: 2, needsRules: true,
		prepare: func(ctx context.Context, rows data.Source) func(data.Source) data.Source {
			z := must(data.FitStandardizer(ctx, rows, "x"))
			return func(rows data.Source) data.Source { return gathering("y", "x")(ctx, nil)(z.Apply(rows)) }
		},
	},
	"year-header": {open: openTable("year.csv"), prepare: gathering("column2", "column2"), stop: 2, needsRules: true},
	"ids-json":    {open: openTable("ids.jsonl"), prepare: encoding, stop: 2, needsRules: true},
	"ids-parquet": {open: openTable("ids.parquet"), prepare: encoding, stop: 2, needsRules: true},
}

// fit trains up to a step, and returns the losses of the steps and the last validation.
func (p releasedProgram) fit(ctx context.Context, dir string, steps int) (values, error) {
	rows, heldOut := data.Split(p.open(ctx), 0.25, 1)
	prepare := p.prepare(ctx, rows)
	reader, err := data.NewReader(prepare(rows), data.Config{BatchSize: 4, Seed: 2, Window: data.Window{Chunks: 2}})
	if err != nil {
		return nil, err
	}
	model, losses := nn.NewLinear(nn.NewRand(1), reader.Streams()[0].Shape[0], 1), values{}
	loss := func(in graph.Inputs) nn.Loss {
		return nn.MSE(model.Forward(in.Get("features")), nodes.Reshape(nodes.Cast(in.Get("label"), array.Float32), -1, 1))
	}
	result, err := train.Fit(ctx, model, loss, reader, train.Config{
		Optimizer: optim.Adam{LR: 0.001}, Steps: steps, Dir: dir, Output: io.Discard,
		Validation: must(data.NewReader(prepare(heldOut), data.Config{})),
		OnStep: func(step train.Progress) error {
			if step.Steps > p.stop {
				losses[fmt.Sprint(step.Steps)] = []float64{step.Metrics["loss"]}
			}
			return nil
		},
	})
	losses["validation"] = []float64{result.Validation["loss"]}
	return losses, err
}

func TestRunsOfTheFirstReleaseGoOnUnchanged(t *testing.T) {
	const steps = 12
	for name, p := range releasedPrograms {
		t.Run(name, func(t *testing.T) {
			ctx, dir, stored := t.Context(), t.TempDir(), readings+"runs/"+name
			if *record {
				must(p.fit(ctx, stored, p.stop))
				must(0, os.WriteFile(stored+".json", must(json.Marshal(must(p.fit(ctx, "", steps)))), 0o666))
			}
			must(0, os.CopyFS(dir, os.DirFS(stored)))
			if p.needsRules && !*record {
				if _, err := p.fit(ctx, dir, steps); err == nil || !strings.Contains(err.Error(), "REPRISE_DATA_RULES=1") {
					t.Fatalf("got %v, want the remedy", err)
				}
				t.Setenv("REPRISE_DATA_RULES", "1")
			}
			// It is stopped once more, since what it saves now must lead to the same reading.
			got, want := must(p.fit(ctx, dir, 7)), values{}
			for step, loss := range must(p.fit(ctx, dir, steps)) {
				got[step] = loss
			}
			must(0, json.Unmarshal(must(os.ReadFile(stored+".json")), &want))
			want.match(t, "the losses", got)
		})
	}
}

func TestNewRunsResumeOnThePresentReading(t *testing.T) {
	for _, name := range []string{"total", "photos", "other-encoder"} {
		p, dir := releasedPrograms[name], t.TempDir()
		must(p.fit(t.Context(), dir, p.stop))
		must(p.fit(t.Context(), "", 6)).match(t, name, must(p.fit(t.Context(), dir, 6)))
	}
}

func TestAnOldPositionForOtherDataIsStillRefused(t *testing.T) {
	p, dir := releasedPrograms["total"], t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS(readings+"runs/total")))
	p.open = openTable("total-2.csv")
	if _, err := p.fit(t.Context(), dir, 6); !errors.Is(err, data.ErrPosition) {
		t.Errorf("got %v", err)
	}
}
