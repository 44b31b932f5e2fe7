package pretrained

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/reprise-ml/reprise/dist/mpi"
	"github.com/reprise-ml/reprise/internal/testkit/mpitest"
	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
	"github.com/reprise-ml/reprise/train"
)

func TestMain(m *testing.M) {
	if !mpitest.IsRank() {
		os.Exit(xlatest.Run(m))
	}
	tuneAndSave(context.Background(), mpi.World{}, os.Args[1], os.Args[2], must(strconv.Atoi(os.Args[3])))
}

// tuneAndSave trains a classifier, whose last batch leaves a rank without rows, and keeps its files in dir.
func tuneAndSave(ctx context.Context, cluster train.Cluster, model, dir string, rank int) {
	options := tuning(2)
	options.LR, options.BatchSize, options.LoRA.Rank, options.HoldOut = 0.002, 4, rank, 0.15
	options.Train.Cluster, options.Train.Dir = cluster, filepath.Join(dir, "run")
	m, result, err := Finetune(ctx, model, table(tunedTexts, tunedLabels, 5), options)
	if check(err); result.Rank == 0 {
		check(m.Save(ctx, filepath.Join(dir, "tuned")))
	}
}

// withoutDropout returns a copy of a model. Each rank would draw its own dropout.
func withoutDropout(t *testing.T, model string) string {
	dir := copyOf(t, model)
	path, config := filepath.Join(dir, "config.json"), map[string]any{}
	check(json.Unmarshal(must(os.ReadFile(path)), &config))
	for _, key := range []string{"hidden_dropout_prob", "attention_probs_dropout_prob", "classifier_dropout", "attention_dropout"} {
		config[key] = 0
	}
	check(os.WriteFile(path, must(json.Marshal(config)), 0o666))
	return dir
}

func TestFinetuningUnderMPIGivesTheModelOfOneProcess(t *testing.T) {
	mpitest.Slow(t)
	scores := func(dir string) [][]float32 {
		return scoresOf(must(load(t, filepath.Join(dir, "tuned")).Classify(t.Context(), tunedTexts))...)
	}
	for name, rank := range map[string]int{"bert": 0, "llama": 4} {
		model, alone := withoutDropout(t, name), t.TempDir()
		tuneAndSave(t.Context(), nil, model, alone, rank)
		mpitest.Each(t, func(t *testing.T, l mpitest.Launcher) {
			dir := t.TempDir()
			if out, err := l.Command(t, 2, model, dir, strconv.Itoa(rank)).CombinedOutput(); err != nil {
				t.Fatalf("%s: %v\n%s", name, err, out)
			}
			agree(t, name, scores(dir), scores(alone))
		})
	}
}
