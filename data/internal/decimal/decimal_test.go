package decimal

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

var grammar = regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?`)

// compare checks the parser against strconv, alone and in the middle of a row.
func compare(t *testing.T, text string) {
	t.Helper()
	compareRow(t, text)
	number := grammar.FindString(text)
	want64, _ := strconv.ParseFloat(number, 64)
	want32, _ := strconv.ParseFloat(number, 32)
	wantInt, notInt := strconv.ParseInt(number, 10, 64)
	for _, row := range []string{text, text + ";" + strings.Repeat("7", 16)} {
		for _, mark := range ".," {
			row := []byte(strings.NewReplacer(".", string(mark), string(mark), ".").Replace(row))
			var n Number
			if size := n.Parse(row, byte(mark)); size != len(number) {
				t.Fatalf("%q: read %d bytes, want %d", row, size, len(number))
			}
			if number == "" {
				continue
			}
			got32 := n.Float32(row[:len(number)], byte(mark))
			if math.Float64bits(n.Float) != math.Float64bits(want64) || got32 != float32(want32) ||
				n.IsInt != (notInt == nil) || n.IsInt && n.Int != wantInt {
				t.Fatalf("%q: got %+v and %v, want %v, %v and %d (%v)", row, n, got32, want64, float32(want32), wantInt, notInt)
			}
		}
	}
}

// compareRow checks ParseRow against Parse, with text in each column.
func compareRow(t *testing.T, text string) {
	t.Helper()
	if strings.ContainsAny(text, ";\r\n") {
		return
	}
	var n Number
	plain := n.Parse([]byte(text), '.') == len(text) && text != "" && !math.IsInf(n.Float, 0) && (!n.IsInt || math.Abs(n.Float) < 1<<53)
	for _, end := range []string{"\n", "\r\n", ";\n"} {
		line, values, fractional := text+";"+text+end, make([]float64, 2), make([]byte, 2)
		size := ParseRow([]byte(line+strings.Repeat("7", window)), ';', '.', values, fractional)
		if want := plain && end != ";\n"; (size == len(line)) != want || size != 0 && !want {
			t.Fatalf("%q: read %d bytes", line, size)
		}
		for i := 0; size > 0 && i < len(values); i++ {
			if math.Float64bits(values[i]) != math.Float64bits(n.Float) || (fractional[i] == 0) != n.IsInt {
				t.Fatalf("%q: got %v and %v, want %+v", line, values, fractional, n)
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"", "-", ".", "e5", "1e", "1e+", "+1", "-0", "-0.0", ".5", "5.", "1.2.3", "12345678", "1234567.1234567", "0.12345678", "1\xb0", "1:", "1/",
		"9007199254740993", "9223372036854775807", "9223372036854775808", "-9223372036854775808", "18446744073709551616",
		"0.000000000000000000000000000012345", "00000000000000000000000012", "1e22", "1e23", "8.5e-27", "0e999", "1e999", "1e-999", "-3.23589e+009",
		"4.9e-324", "1.7976931348623157e308", "1.00000005960464477539062500001", "1.000000059604644775", "7.0064923216240854e-46", "3.4028235677973366e38",
	} {
		f.Add(text)
	}
	f.Fuzz(compare)
}

func TestRandomNumbersMatchStrconv(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		v := rng.NormFloat64() * math.Pow10(rng.IntN(24)-12)
		compare(t, strconv.FormatFloat(v, "efg"[rng.IntN(3)], rng.IntN(21)-1, 64))
		compare(t, fmt.Sprintf("%de%d", rng.Uint64()>>rng.IntN(16), rng.IntN(40)-30))
		// Halfway between two float64s, or one digit off.
		compare(t, fmt.Sprintf("%d.%d", 1<<52+rng.Uint64N(1<<52), 499+rng.IntN(3)))
	}
}

func BenchmarkParse(b *testing.B) {
	for _, verb := range []string{"%.6f,", "%.4g,", "%v,", "%.0f,"} {
		var text []byte
		for rng := rand.New(rand.NewPCG(1, 2)); len(text) < 200_000; {
			text = fmt.Appendf(text, verb, rng.NormFloat64()*math.Pow10(rng.IntN(3)))
		}
		b.Run(verb, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				var n Number
				for at := 0; at < len(text); at++ {
					at += n.Parse(text[at:], '.')
				}
			}
		})
	}
}
