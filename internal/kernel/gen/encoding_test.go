package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// These tests need Debian's binutils-x86-64-linux-gnu and binutils-aarch64-linux-gnu.
var disassemblers = map[string][]string{
	"amd64": {"x86_64-linux-gnu-objdump", "-m", "i386:x86-64"},
	"arm64": {"aarch64-linux-gnu-objdump", "-m", "aarch64"},
}

// A claim is some bytes, and the instruction that their comment says they are.
type claim struct {
	bytes []byte
	text  string
}

var (
	directive      = regexp.MustCompile(`\b(BYTE|WORD|LONG|QUAD|DWORD)\s+\$(\w+)`)
	directiveBytes = map[string]map[string]int{"amd64": {"BYTE": 1, "WORD": 2, "LONG": 4, "QUAD": 8}, "arm64": {"WORD": 4, "DWORD": 8}}
	disassembled   = regexp.MustCompile(`(?m)^ *([0-9a-f]+):\t(.*)$`)
)

// claimsIn returns a claim for each line of assembly that has bytes.
func claimsIn(t *testing.T, arch string, assembly []byte) (claims []claim) {
	for line := range strings.Lines(string(assembly)) {
		code, comment, _ := strings.Cut(line, "//")
		c := claim{text: strings.TrimSpace(comment)}
		for _, match := range directive.FindAllStringSubmatch(code, -1) {
			value, err := strconv.ParseUint(match[2], 0, 64)
			if err != nil {
				t.Fatal(err)
			}
			for i := range directiveBytes[arch][match[1]] {
				c.bytes = append(c.bytes, byte(value>>(8*i)))
			}
		}
		if c.bytes != nil {
			claims = append(claims, c)
		}
	}
	return claims
}

// disassemble returns the instructions in code by their offsets.
func disassemble(t *testing.T, arch string, code []byte) map[int]string {
	name := filepath.Join(t.TempDir(), "code")
	if err := os.WriteFile(name, code, 0o600); err != nil {
		t.Fatal(err)
	}
	command := append(slices.Clone(disassemblers[arch]), "-D", "-z", "-b", "binary", "--no-show-raw-insn", name)
	listing, err := exec.CommandContext(t.Context(), command[0], command[1:]...).Output()
	if err != nil {
		t.Fatal(command[0], err)
	}
	instructions := map[int]string{}
	for _, match := range disassembled.FindAllStringSubmatch(string(listing), -1) {
		offset, _ := strconv.ParseInt(match[1], 16, 64) // The pattern has checked it.
		instructions[int(offset)] = strings.Join(strings.Fields(match[2]), " ")
	}
	return instructions
}

// faults describes the claims that objdump does not confirm.
func faults(t *testing.T, arch string, claims []claim) (found []string) {
	var code []byte
	for _, c := range claims {
		code = append(code, c.bytes...)
	}
	instructions, offset := disassemble(t, arch, code), 0
	for _, c := range claims {
		var got []string
		for range c.bytes {
			if text, ok := instructions[offset]; ok {
				got = append(got, text)
			}
			offset++
		}
		if len(got) != 1 || got[0] != c.text {
			found = append(found, fmt.Sprintf("% x is %q, but its comment says %q", c.bytes, got, c.text))
		}
	}
	return found
}

func requireConfirmed(t *testing.T, arch string, claims []claim) {
	t.Helper()
	if found := faults(t, arch, claims); len(found) > 0 {
		t.Errorf("%d of %d encodings are wrong, the first being: %s", len(found), len(claims), found[0])
	}
}

func TestEncodings(t *testing.T) {
	total := 0
	for arch := range disassemblers {
		names, _ := filepath.Glob("../*_" + arch + ".s") // The pattern is valid.
		for _, name := range names {
			assembly, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			if claims := claimsIn(t, arch, assembly); claims != nil {
				t.Run(filepath.Base(name), func(t *testing.T) { requireConfirmed(t, arch, claims) })
				total += len(claims)
			}
		}
	}
	if total == 0 {
		t.Error("the generated files have no encodings")
	}
}

var narrowInstructions = map[*instructionSet][]encoding{
	avx2:   {vpdpbusd.vex()},
	avx512: {vpdpbusd.evex(), vdpbf16ps.evex(), vcvtne2ps2bf16.evex()},
	neon:   {bfdot, sdot},
}

// onEveryRegister emits an instruction with each register of a set as each of its operands.
func onEveryRegister(t *testing.T, set *instructionSet, e encoding) []claim {
	f := newFile(set, "test")
	f.add("test", "(p *byte)", 4, func(t target) {
		p, vectors := t.param("p"), make([]vector, len(set.registers[t.vector().Kind()]))
		for i := range vectors {
			vectors[i] = t.load(at(p, 0), nil)
		}
		for i, v := range vectors {
			t.encode(e, v, vectors[(3*i+1)%len(vectors)], vectors[(5*i+2)%len(vectors)])
		}
		for _, v := range vectors {
			t.store(at(p, 0), v, nil)
		}
	})
	assembly, err := f.print()
	if err != nil {
		t.Fatal(err)
	}
	return claimsIn(t, set.arch, assembly)
}

func TestEncodingsOnEveryRegister(t *testing.T) {
	for set, encodings := range narrowInstructions {
		for _, e := range encodings {
			claims := onEveryRegister(t, set, e)
			if len(claims) < 16 {
				t.Fatalf("%s was emitted %d times", e.syntax, len(claims))
			}
			requireConfirmed(t, set.arch, claims)
		}
	}
}

func TestAWrongBitIsFound(t *testing.T) {
	const vexIndexBit = 14 // It extends an index register, which these forms lack.
	for set, encodings := range narrowInstructions {
		right := onEveryRegister(t, set, encodings[0])[3]
		for bit := range 8 * len(right.bytes) {
			wrong := claim{slices.Clone(right.bytes), right.text}
			wrong.bytes[bit/8] ^= 1 << (bit % 8)
			if faults(t, set.arch, []claim{wrong}) == nil && (set != avx2 || bit != vexIndexBit) {
				t.Errorf("%s passes with bit %d wrong", right.text, bit)
			}
		}
	}
}
