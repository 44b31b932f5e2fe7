package forest

import (
	"bytes"
	"io"
	"os"

	"github.com/pkg/errors"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a model that XGBoost saved as JSON or UBJSON, or LightGBM as text.
func ReadFile(path string) (*Forest, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.WithStack(err)
	}
	defer file.Close()
	f, err := Read(file)
	return f, errors.Wrap(err, path)
}

// headBytes is how much of a file tells its format.
const headBytes = 512

// Read is ReadFile for a stream. It tells the format from the content. An error
// names the line, or the tree and the node, that is at fault.
func Read(r io.Reader) (*Forest, error) {
	text := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	var content bytes.Buffer
	if _, err := content.ReadFrom(io.LimitReader(text, headBytes)); err != nil {
		return nil, errors.WithStack(err)
	}
	parse, err := parserFor(bytes.TrimSpace(content.Bytes()))
	if err != nil {
		return nil, err
	}
	if _, err := content.ReadFrom(text); err != nil {
		return nil, errors.WithStack(err)
	}
	return parse(content.Bytes())
}

func parserFor(head []byte) (func(content []byte) (*Forest, error), error) {
	switch {
	case len(head) == 0:
		return nil, errors.New("the model is empty")
	case bytes.HasPrefix(head, []byte("{L")):
		return parseUBJSON, nil
	case bytes.HasPrefix(head, []byte("binf")):
		return nil, errors.New(`the model is in the old binary format of XGBoost; save it under a name that ends in ".json"`)
	case head[0] == '{':
		return parseXGBoost, nil
	case bytes.HasPrefix(head, []byte("tree")):
		return parseLightGBM, nil
	default:
		return nil, errors.Errorf("the model starts with %.20q, and is neither XGBoost's JSON nor LightGBM's text; write it with save_model", head)
	}
}
