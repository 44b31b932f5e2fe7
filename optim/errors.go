package optim

import "github.com/reprise-ml/reprise/internal/errs/origin"

// here starts the errors that leave this package with its name.
const here origin.Package = "optim"
