package forest_test

import (
	"os"
	"testing"

	"github.com/reprise-ml/reprise/internal/testkit/xlatest"
)

func TestMain(m *testing.M) { os.Exit(xlatest.Run(m)) }
