package onnx

import (
	"cmp"
	"log/slog"

	"github.com/reprise-ml/reprise/onnx/internal/proto"
)

const latestIRVersion = 13

// latestOpsets holds the last version of each domain that the importers were written for.
var latestOpsets = map[string]int{"": 28, "ai.onnx.ml": 5, "com.microsoft": 1}

// warnOfNewVersions does not refuse, since a new opset leaves most operators as they are.
func warnOfNewVersions(logger *slog.Logger, file *proto.Model, p *plan) {
	if file.IRVersion > latestIRVersion {
		logger.Warn("onnx: the file's IR version is newer than this release knows; what it adds is ignored, so check the results",
			"version", file.IRVersion, "known", latestIRVersion)
	}
	used := map[string]int{}
	for _, s := range p.allSteps {
		if s.operator.builtIn {
			used[s.Domain] = max(used[s.Domain], s.opset)
		}
	}
	for _, domain := range sortedKeys(latestOpsets) {
		if used[domain] > latestOpsets[domain] {
			logger.Warn("onnx: the model's opset is newer than this release knows; operators keep their known meaning, so check the results or export with an older opset",
				"domain", cmp.Or(domain, "ai.onnx"), "opset", used[domain], "known", latestOpsets[domain])
		}
	}
}
