package tokenizer_test

import (
	"fmt"
	"log"
	"os"

	"github.com/reprise-ml/reprise/tokenizer"
)

func Example() {
	t, err := tokenizer.Load(os.DirFS("testdata/plates"))
	if err != nil {
		log.Fatal(err)
	}
	encoding, err := t.Encode("Thin plates", tokenizer.EncodeOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(encoding.IDs, encoding.Offsets)
	fmt.Println(t.Decode(encoding.IDs, tokenizer.DecodeOptions{SkipSpecialTokens: true}))
	// Output:
	// [2 8 9 6 3] [[0 0] [0 4] [5 10] [10 11] [0 0]]
	// thin plates
}

func ExampleStream() {
	t, err := tokenizer.Load(os.DirFS("testdata/recorded/llama2"))
	if err != nil {
		log.Fatal(err)
	}
	stream := t.NewStream(tokenizer.DecodeOptions{})
	for _, token := range []string{"a", "<0xCE>", "<0xBB>", "▁", "t"} {
		id, _ := t.ID(token)
		fmt.Printf("%q ", stream.Next(id))
	}
	fmt.Printf("%q\n", stream.Flush())
	// Output: "a" "" "" "λ " "t" ""
}
