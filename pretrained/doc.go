// Package pretrained runs and fine-tunes the models of the Hugging Face hub, from
// their own files and with no Python.
//
// [Load] takes a folder or a hub name. The [Model] then embeds or classifies texts,
// classifies images, or generates. [Finetune] trains one on a table. For anything
// else, Model.Network builds graphs like any other model; package arch describes it.
//
// Results are those of transformers and sentence-transformers, up to rounding. That
// rounding may depend on the other texts of a call. A setting in a model's files that
// would change the results is honoured, or refused by name.
//
// Goroutines may share a Model.
package pretrained

import "github.com/reprise-ml/reprise/internal/errs/origin"

// here starts the errors that leave this package with its name.
const here origin.Package = "pretrained"
