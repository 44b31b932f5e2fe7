package pretrained

import (
	"context"
	"io/fs"
	"sync"

	"github.com/pkg/errors"

	"github.com/reprise-ml/reprise"
	"github.com/reprise-ml/reprise/graph"
	"github.com/reprise-ml/reprise/hub"
	"github.com/reprise-ml/reprise/internal/errs/origin"
	"github.com/reprise-ml/reprise/internal/sealed"
	"github.com/reprise-ml/reprise/pretrained/arch"
	"github.com/reprise-ml/reprise/tokenizer"
)

// Options are the settings of [Load].
type Options struct {
	_ sealed.Growable

	// Hub picks the revision, and shows the progress of downloads.
	Hub hub.Options
	// Network picks the head, and how the weights are held.
	Network arch.Options
	// Compile is given to the compiler.
	Compile reprise.Options
}

// Model is a network with all that turns texts or images into its inputs.
type Model struct {
	Network *arch.Network
	// Tokenizer is nil if the network takes images.
	Tokenizer *tokenizer.Tokenizer

	files   *modelFiles
	compile reprise.Options

	packed, head, images *reprise.Func

	// These are read when they are first needed, so that a model is refused only for what is asked of it.
	sentences    lazy[*sentenceSteps]
	preprocessor lazy[*preprocessor]
	generation   lazy[*generationConfig]

	mu   sync.Mutex
	idle *decoder // the latest, with its cache and its programs
}

// Load reads a model from a folder, or fetches it by its name on the hub. If that is a LoRA
// adapter of peft, it loads the base model that the adapter names, with the adapter merged in.
func Load(ctx context.Context, nameOrFolder string, options Options) (*Model, error) {
	repo, err := hub.Open(ctx, nameOrFolder, options.Hub)
	if err != nil {
		return nil, wrap(err)
	}
	m := &Model{files: &modelFiles{own: repo}, compile: options.Compile}
	if err := m.read(ctx, options); err != nil {
		return nil, here.Wrapf(origin.Drop(err), "%s", nameOrFolder)
	}
	m.packed = m.newFunc(func(in graph.Inputs) *graph.Node {
		return m.Network.Hidden(arch.Input{IDs: in.Get("ids"), TypeIDs: in.Get("types"), Positions: in.Get("positions"), Segments: in.Get("segments")})
	})
	m.head = m.newFunc(func(in graph.Inputs) *graph.Node { return m.Network.Head.Forward(in.Get("hidden")) })
	m.images = m.newFunc(func(in graph.Inputs) *graph.Node { return m.Network.Logits(arch.Input{Pixels: in.Get("pixels")}) })
	return m, nil
}

func (m *Model) read(ctx context.Context, options Options) (err error) {
	if err := m.files.openBase(ctx, options.Hub); err != nil {
		return err
	}
	// If there seems to be a tokenizer, it is read first, so that its garbage does not add to the weights.
	words := sync.OnceValues(func() (*tokenizer.Tokenizer, error) { return tokenizer.Load(m.files.FS(ctx)) })
	if c, _ := m.config(ctx, "config.json"); c != nil && arch.Get(c, "vocab_size", 0) > 0 {
		_, _ = words() // Its fault is reported after the network's.
	}
	if m.Network, err = arch.Load(ctx, m.files, options.Network); err == nil && m.Network.MaxLength > 0 {
		m.Tokenizer, err = words()
	}
	return err
}

// wrap makes err an error of this package, in place of the one that it came from.
func wrap(err error) error { return here.Wrap(origin.Drop(err)) }

func (m *Model) newFunc(build func(graph.Inputs) *graph.Node) *reprise.Func {
	options := reprise.FuncOptions{Compile: m.compile, Mode: graph.Evaluation}
	return reprise.NewFunc(func(in graph.Inputs) []*graph.Node { return []*graph.Node{build(in)} }, options)
}

// MaxLength returns the most tokens in a text that is classified, which the network and the tokenizer both limit.
func (m *Model) MaxLength() int {
	if m.Tokenizer != nil && m.Tokenizer.MaxLength() > 0 {
		return min(m.Tokenizer.MaxLength(), m.Network.MaxLength)
	}
	return m.Network.MaxLength
}

var (
	errTakesImages = errors.New("the model takes images, not texts")
	errTakesTexts  = errors.New("the model takes texts, not images")
)

// require refuses a model whose head is for another task.
func (m *Model) require(task arch.Task) error {
	if m.Network.Task != task {
		return errors.Errorf("the model is a %s, which has no head for %v", m.Network.Class, task)
	}
	return nil
}

// config reads a JSON file of the model. If there is none, it returns nil.
func (m *Model) config(ctx context.Context, name string) (*arch.Config, error) {
	path, err := m.files.File(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return arch.ReadConfig(path)
}

// lazy holds the first result that is not an error, which may be a mere cancellation.
type lazy[T any] struct {
	mu    sync.Mutex
	value T
	done  bool
}

func (l *lazy[T]) get(ctx context.Context, read func(context.Context) (T, error)) (_ T, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.done {
		l.value, err = read(ctx)
		l.done = err == nil
	}
	return l.value, err
}
