package tests

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A page is the README, the changelog, or a file of docs.
type page struct {
	path   string
	prose  string // with the blocks left blank, so that lines keep their numbers
	blocks []block
}

// A block is the text between two fences.
type block struct {
	language, text string
	line           int
}

func (b block) isProgram() bool { return b.language == "go" && strings.HasPrefix(b.text, "package ") }

func (b block) downloads() bool { return strings.Contains(b.text, module+"/pretrained") }

var fenced = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

func readPage(file string) page {
	text := strings.ReplaceAll(string(must(os.ReadFile(file))), "\r\n", "\n")
	p := page{path: file}
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		p.blocks = append(p.blocks, block{text[at[2]:at[3]], text[at[4]:at[5]], lineAt(text, at[4])})
	}
	p.prose = fenced.ReplaceAllStringFunc(text, func(block string) string {
		return strings.Repeat("\n", strings.Count(block, "\n"))
	})
	return p
}

func readManual() []page {
	pages := []page{readPage("../README.md"), readPage("../CHANGELOG.md")}
	for _, file := range must(filepath.Glob("../docs/*.md")) {
		pages = append(pages, readPage(file))
	}
	return pages
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

func output(t *testing.T, dir, command string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), command, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

// preamble goes before each block that is not a whole program.
const preamble = `package manual
import ("context"; "errors"; "fmt"; "log"; "math"; "math/rand/v2"; "strings"; "testing"; gg "gorgonia.org/gorgonia")
`

// given declares the names that such a block may use without declaring them.
const given = `
var (
	ctx        context.Context
	rng        *rand.Rand
	x, h, u, w *graph.Node
	model      nn.Layer
	loss       train.LossFunc
	reader     *data.Reader
	validation *data.Reader
	position   data.Position
	cost, w1   *gg.Node
)

func must[T any](value T, _ error) T { return value }
`

// api is the module's public packages, as the compiler exported them.
type api struct {
	files    *token.FileSet
	importer types.Importer
	packages map[string]*types.Package // by name
}

func loadAPI(t *testing.T) api {
	t.Helper()
	var public []string
	for pkg := range strings.FieldsSeq(output(t, "", "go", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, module+"/...")) {
		if !regexp.MustCompile(`/(internal|examples|tests)\b`).MatchString(pkg) {
			public = append(public, pkg)
		}
	}
	exports := map[string]string{}
	list := append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, public...)
	for line := range strings.Lines(output(t, "", "go", list...)) {
		pkg, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[pkg] = file
	}
	a := api{files: token.NewFileSet(), packages: map[string]*types.Package{}}
	a.importer = importer.ForCompiler(a.files, "gc", func(pkg string) (io.ReadCloser, error) { return os.Open(exports[pkg]) })
	for _, pkg := range public {
		a.packages[path.Base(pkg)] = must(a.importer.Import(pkg))
	}
	return a
}

// parse makes a file of a whole program, of declarations, or of statements.
func (a api) parse(t *testing.T, p page, b block) *ast.File {
	t.Helper()
	text := fmt.Sprintf("//line %s:%d:1\n%s", p.path, b.line, b.text)
	forms := []string{text}
	if !b.isProgram() {
		head := preamble
		for _, pkg := range a.packages {
			head += fmt.Sprintf("import %q\n", pkg.Path())
		}
		forms = []string{head + text, head + "func _() {\n" + text + "}"}
	}
	var faults []error
	for _, source := range forms {
		file, err := parser.ParseFile(a.files, "", source, 0)
		if err == nil {
			return file
		}
		faults = append(faults, err)
	}
	t.Fatalf("a block must be a program, declarations or statements: %v", faults)
	return nil
}

// checkCode type-checks each whole program alone, and the other blocks of the page as one package.
func (a api) checkCode(t *testing.T, p page) {
	fragments := []*ast.File{a.parse(t, p, block{text: given, line: 1})}
	for _, b := range p.blocks {
		switch {
		case b.isProgram():
			config := types.Config{Importer: a.importer}
			if _, err := config.Check("main", a.files, []*ast.File{a.parse(t, p, b)}, nil); err != nil {
				t.Error(err)
			}
		case b.language == "go":
			fragments = append(fragments, a.parse(t, p, b))
		case !slices.Contains([]string{"sh", "console", "json", "python", "text"}, b.language):
			t.Errorf("%s:%d: name the block's language, so that no Go goes unchecked", p.path, b.line)
		}
	}
	config := types.Config{Importer: a.importer, Error: func(err error) {
		if !strings.Contains(err.Error(), "and not used") { // a fragment may stop short of using a result
			t.Error(err)
		}
	}}
	_, _ = config.Check("manual", a.files, fragments, nil) // Error has had every fault
}

// checkNames looks up what the prose quotes as `package.Name` or `package.Type.Member`.
func (a api) checkNames(t *testing.T, p page) {
	for _, at := range regexp.MustCompile("`[*&]?([a-z]+)\\.([A-Z]\\w*)(?:\\.([A-Z]\\w*))?").FindAllStringSubmatchIndex(p.prose, -1) {
		pkg := a.packages[p.prose[at[2]:at[3]]]
		if pkg == nil {
			continue
		}
		object := pkg.Scope().Lookup(p.prose[at[4]:at[5]])
		if object != nil && at[6] >= 0 {
			object, _, _ = types.LookupFieldOrMethod(object.Type(), true, pkg, p.prose[at[6]:at[7]])
		}
		if object == nil {
			t.Errorf("%s:%d: there is no %s", p.path, lineAt(p.prose, at[0]), p.prose[at[2]:at[1]])
		}
	}
}

func TestTheManualMatchesTheAPI(t *testing.T) {
	a := loadAPI(t)
	for _, p := range readManual() {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			a.checkCode(t, p)
			a.checkNames(t, p)
		})
	}
}

// The programs of a page run in turn, in one folder, as for a user who follows the page.
func TestTheManualsProgramsRun(t *testing.T) {
	ran := 0
	for _, p := range readManual() {
		dir := t.TempDir()
		write := func(name string, text []byte) string {
			file := filepath.Join(dir, name)
			if err := os.WriteFile(file, text, 0o600); err != nil {
				t.Fatal(err)
			}
			return file
		}
		write("fruit.csv", must(os.ReadFile("../data/testdata/fruit.csv")))
		for _, b := range p.blocks {
			if !b.isProgram() || b.downloads() && os.Getenv("REPRISE_TEST_HUB") == "" {
				continue
			}
			binary := filepath.Join(dir, "program.exe")
			output(t, "", "go", "build", "-ldflags=-s -w", "-o", binary, write("main.go", []byte(b.text)))
			printed := output(t, dir, binary)
			ran++
			if _, err := os.Stat(filepath.Join(dir, "run", "model.safetensors")); err != nil && printed == "" {
				t.Errorf("%s:%d: the program printed nothing, and left no model: %v", p.path, b.line, err)
			}
			if printed != "" && !slices.ContainsFunc(p.blocks, func(shown block) bool { return shown.text == printed }) {
				t.Errorf("%s:%d: the page does not show what the program prints:\n%s", p.path, b.line, printed)
			}
		}
		if ran == 0 {
			t.Fatalf("%s has no program", p.path)
		}
	}
}

// anchors returns the names by which GitHub lets a link point at the headings.
func (p page) anchors() (names []string) {
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestTheManualsLinksResolve(t *testing.T) {
	pages := readManual()
	for i, p := range pages {
		if i > 0 && !strings.Contains(pages[0].prose, "("+strings.TrimPrefix(filepath.ToSlash(p.path), "../")+")") {
			t.Errorf("the README has no link to %s", p.path)
		}
		for _, at := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatchIndex(p.prose, -1) {
			link := p.prose[at[2]:at[3]]
			file, anchor, _ := strings.Cut(link, "#")
			target := p.path
			if file != "" {
				target = filepath.Join(filepath.Dir(p.path), file)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(readPage(target).anchors(), anchor) {
				t.Errorf("%s:%d: the link %s leads nowhere", p.path, lineAt(p.prose, at[0]), link)
			}
		}
	}
}
