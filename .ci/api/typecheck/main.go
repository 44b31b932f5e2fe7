// Command typecheck checks every package of the repository, and all that they import, for the
// GOOS/GOARCH that it is given. It reads source only, which takes far less time than a build.
package main

import (
	"log"
	"os"
	"strings"

	"golang.org/x/tools/go/packages"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: go run -C .ci/api ./typecheck GOOS/GOARCH")
	}
	goos, goarch, _ := strings.Cut(os.Args[1], "/")
	config := packages.Config{Dir: "../..", Mode: packages.LoadAllSyntax, Env: append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch)}
	loaded, err := packages.Load(&config, "./...")
	if err != nil {
		log.Fatal(err)
	}
	if len(loaded) == 0 || packages.PrintErrors(loaded) > 0 {
		log.Fatal("the packages do not type-check for this platform")
	}
}
