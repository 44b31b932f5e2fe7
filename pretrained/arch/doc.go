// Package arch builds the architectures of Hugging Face's transformers from their
// config.json and their safetensors files. It knows nothing of text, images or
// downloads; package pretrained adds those.
//
// [Load] gives a [Network], which is a model like any other for packages nn, optim
// and train. Its variables have the names that they have in the files. Linear
// layers are out × in, also GPT-2's, which its files hold the other way round.
//
// # Writing another
//
// An [Architecture] is a function that asks a [Source] for settings and layers.
// Those of this package use nothing else, so copy the nearest, such as llama.go, and
// give yours in [Options]. It has to read every setting that changes the numbers,
// or refuse it with [Only]. As in a graph, the first fault sticks, and Load returns it.
package arch

import "github.com/reprise-ml/reprise/internal/errs/origin"

// here starts the errors that leave this package with its name.
const here origin.Package = "arch"
