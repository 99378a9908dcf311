// Halve writes a model with float16 weights, which is how a cascade is shipped.
//
//	go run ./scripts/halve MODEL OUT
package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"slices"

	"github.com/nlpodyssey/safetensors"

	"github.com/liftcrf/liftcrf/internal/fileio"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: halve MODEL OUT")
	}
	if err := halve(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func halve(model, out string) error {
	content, err := os.ReadFile(model)
	if err != nil {
		return err
	}
	_, header, err := safetensors.ReadMetadata(content)
	if err != nil {
		return err
	}
	file, err := safetensors.Deserialize(content)
	if err != nil {
		return err
	}
	halved := map[string]safetensors.TensorView{}
	for _, t := range file.Tensors() {
		if t.TensorView.DType() != safetensors.F32 {
			return fmt.Errorf("%s: the tensor %s is not float32", model, t.Name)
		}
		var halves []byte
		for number := range slices.Chunk(t.TensorView.Data(), 4) {
			halves = binary.LittleEndian.AppendUint16(halves, float16(math.Float32frombits(binary.LittleEndian.Uint32(number))))
		}
		if halved[t.Name], err = safetensors.NewTensorView(safetensors.F16, t.TensorView.Shape(), halves); err != nil {
			return err
		}
	}
	metadata := header.Metadata()
	delete(metadata, "nn.checksum")
	return fileio.Write(out, func(w io.Writer) error { return safetensors.SerializeToWriter(halved, metadata, w) })
}

// float16 returns the bits of the nearest such number. One that is too large becomes infinite, which no model may hold.
func float16(v float32) uint16 {
	const sign, infinity, dropped, rebias = 1 << 31, 0x7c00, 13, 0x1p-112
	bits := math.Float32bits(v * rebias)
	return uint16(bits&sign>>16 | min((bits&^sign+1<<(dropped-1))>>dropped, infinity))
}
