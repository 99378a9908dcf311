package nn

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/nlpodyssey/safetensors"
)

const (
	checksumKey = "nn.checksum"
	maxHeader   = 100 << 20 // the format's own limit
	maxBody     = 2 << 30
)

// checksum returns the SHA-256 of the metadata and of the tensors' names and bytes, in the order of the names.
func checksum(metadata map[string]string, tensors map[string][]byte) string {
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		if key != checksumKey {
			fmt.Fprintf(hash, "%s\x00%s\x00", string([]rune(key)), string([]rune(metadata[key]))) // as JSON stores bytes that are not UTF-8
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		fmt.Fprintf(hash, "%s\x00%d\x00", string([]rune(name)), len(tensors[name]))
		hash.Write(tensors[name])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// writeTensors adds the checksum to the metadata, and writes the file.
func writeTensors(w io.Writer, metadata map[string]string, tensors map[string]Array) (err error) {
	raw, views := map[string][]byte{}, map[string]safetensors.TensorView{}
	for name, t := range tensors {
		if raw[name], err = binary.Append(nil, binary.LittleEndian, t.Data); err != nil {
			return err
		}
		if views[name], err = safetensors.NewTensorView(safetensors.F32, convert[uint64](t.Shape), raw[name]); err != nil {
			return err
		}
	}
	metadata[checksumKey] = checksum(metadata, raw)
	return safetensors.SerializeToWriter(views, metadata, w)
}

func convert[To, From int | uint64](shape []From) (converted []To) {
	for _, size := range shape {
		converted = append(converted, To(size))
	}
	return converted
}

var errCutShort = errors.New("the file is cut short; copy or download it again")

// readExactly takes memory only for the bytes that are there, whatever a header claims.
func readExactly(r io.Reader, size uint64) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err == nil && uint64(len(raw)) < size {
		err = errCutShort
	}
	return raw, err
}

// readHeader reads the JSON header, which follows its own length. Unlike the library's reader, it tells a file
// that is cut short from one that is something else, and reads no more than it must to do so.
func readHeader(r io.Reader) (header safetensors.Metadata, err error) {
	start, err := readExactly(r, 9)
	if err != nil {
		return header, err
	}
	if string(start) == "version h" {
		return header, errors.New("it is a Git LFS pointer, and not the file itself; run git lfs pull")
	}
	length := binary.LittleEndian.Uint64(start)
	if start[8] != '{' || length < 1 || length > maxHeader {
		return header, errors.New("not a safetensors file")
	}
	rest, err := readExactly(r, length-1)
	if err != nil {
		return header, err
	}
	if err := json.Unmarshal(append(start[8:], rest...), &header); err != nil {
		return header, fmt.Errorf("the safetensors header is damaged: %w", err)
	}
	return header, nil
}

// fromFloat16 reads float16 numbers, as the shipped models have. Those that are not finite become NaN.
func fromFloat16(to []float32, raw []byte) {
	const sign, exponent, rebias = 0x8000, 0x7c00, 0x1p112
	for i := range to {
		half := uint32(binary.LittleEndian.Uint16(raw[2*i:]))
		to[i] = math.Float32frombits(half&sign<<16|half&^sign<<13) * rebias
		if half&exponent == exponent {
			to[i] = float32(math.NaN())
		}
	}
}

// readTensors reads what follows the header, and compares it with the checksum if there is one.
func readTensors(r io.Reader, header safetensors.Metadata) (map[string]Array, error) {
	var size, end uint64
	for name, info := range header.Tensors() {
		from, to := info.DataOffsets[0], info.DataOffsets[1]
		if to > maxBody {
			return nil, fmt.Errorf("its header claims %d bytes of weights, and the limit is %d", to, uint64(maxBody))
		} else if info.DType != safetensors.F32 && info.DType != safetensors.F16 || from > to || (to-from)%info.DType.Size() != 0 {
			return nil, fmt.Errorf("tensor %q is damaged, or not float32 or float16", name)
		}
		size, end = size+to-from, max(end, to)
	}
	if size > end {
		return nil, errors.New("the safetensors header is damaged: its tensors overlap")
	}
	body, err := readExactly(r, end)
	if err != nil {
		return nil, err
	}
	raw, tensors := map[string][]byte{}, map[string]Array{}
	for name, info := range header.Tensors() {
		raw[name] = body[info.DataOffsets[0]:info.DataOffsets[1]]
		tensors[name] = Array{convert[int](info.Shape), make([]float32, len(raw[name])/int(info.DType.Size()))}
		if info.DType == safetensors.F16 {
			fromFloat16(tensors[name].Data, raw[name])
		} else if _, err := binary.Decode(raw[name], binary.LittleEndian, tensors[name].Data); err != nil {
			return nil, err
		}
	}
	if stored, ok := header.Metadata()[checksumKey]; ok && stored != checksum(header.Metadata(), raw) {
		return nil, errors.New("the file is damaged: its content does not match its checksum; copy or download it again")
	}
	return tensors, nil
}
