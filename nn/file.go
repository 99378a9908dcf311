package nn

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nlpodyssey/safetensors"
)

// A File is a network, with whatever its owner keeps beside it, in the safetensors format.
//
// Layer i is the float32 tensors layers.i.weight and layers.i.bias, shaped as in PyTorch's Conv2d.
// The metadata nn.version and nn.architecture hold the format's version and the Architecture as JSON.
type File struct {
	Network  *Network
	Metadata map[string]string
	Extra    map[string][]float32 // stored as the tensors extra.NAME
}

const (
	formatVersion   = 1
	versionKey      = "nn.version"
	architectureKey = "nn.architecture"
	extraPrefix     = "extra."
)

// A namedTensor is part of a network's weights, or an extra.
type namedTensor struct {
	name  string
	shape []uint64
	data  []float32
}

func (n *Network) tensors() (tensors []namedTensor) {
	a := n.architecture
	for i, weights := range a.split(n.weights) {
		l, bias := a.Layers[i], len(weights)-a.Layers[i].Channels
		shape := []uint64{uint64(l.Channels), uint64(a.channels(i)), uint64(l.Kernel), uint64(l.Kernel)}
		tensors = append(tensors,
			namedTensor{fmt.Sprintf("layers.%d.weight", i), shape, weights[:bias]},
			namedTensor{fmt.Sprintf("layers.%d.bias", i), shape[:1], weights[bias:]})
	}
	return tensors
}

// Encode writes the file. The same content always gives the same bytes.
func (f File) Encode(w io.Writer) error {
	if f.Network == nil {
		return errors.New("nn: a file needs a network")
	}
	architecture, err := json.Marshal(f.Network.architecture)
	if err != nil {
		return err
	}
	metadata := map[string]string{versionKey: strconv.Itoa(formatVersion), architectureKey: string(architecture)}
	for key, value := range f.Metadata {
		if _, taken := metadata[key]; taken {
			return fmt.Errorf("nn: the metadata key %q is reserved", key)
		}
		metadata[key] = value
	}
	tensors := f.Network.tensors()
	for name, data := range f.Extra {
		tensors = append(tensors, namedTensor{extraPrefix + name, []uint64{uint64(len(data))}, data})
	}
	views := map[string]safetensors.TensorView{}
	for _, t := range tensors {
		raw, err := binary.Append(nil, binary.LittleEndian, t.data)
		if err != nil {
			return err
		}
		if views[t.name], err = safetensors.NewTensorView(safetensors.F32, t.shape, raw); err != nil {
			return err
		}
	}
	return safetensors.SerializeToWriter(views, metadata, w)
}

// Decode reads what Encode wrote. Its errors read well after the file's name and a colon.
func Decode(r io.Reader) (File, error) {
	raw, err := io.ReadAll(r)
	if err != nil {
		return File{}, err
	}
	header, body, err := readHeader(raw)
	if err != nil {
		return File{}, err
	}
	f := File{Metadata: maps.Clone(header.Metadata()), Extra: map[string][]float32{}}
	a, err := readArchitecture(f.Metadata)
	if err != nil {
		return File{}, err
	}
	delete(f.Metadata, versionKey)
	delete(f.Metadata, architectureKey)

	stored := map[string]namedTensor{}
	var size uint64
	for name, info := range header.Tensors() {
		from, to := info.DataOffsets[0], info.DataOffsets[1]
		if to > uint64(len(body)) {
			return File{}, errCutShort
		}
		if size += to - from; info.DType != safetensors.F32 || from > to || (to-from)%4 != 0 || size > uint64(len(body)) {
			return File{}, fmt.Errorf("tensor %q is damaged, or not float32", name)
		}
		t := namedTensor{name, info.Shape, make([]float32, (to-from)/4)}
		if _, err := binary.Decode(body[from:to], binary.LittleEndian, t.data); err != nil {
			return File{}, err
		}
		stored[name] = t
		if extra, ok := strings.CutPrefix(name, extraPrefix); ok {
			f.Extra[extra] = t.data
		}
	}
	if uint64(a.weightCount()) > size/4 {
		return File{}, fmt.Errorf("the architecture has %d weights, but the file holds %d", a.weightCount(), size/4)
	}
	f.Network = newNetwork(a)
	for _, want := range f.Network.tensors() {
		got := stored[want.name]
		if !slices.Equal(got.shape, want.shape) || len(got.data) != len(want.data) {
			return File{}, fmt.Errorf("the architecture needs a tensor %s of shape %v, which the file lacks", want.name, want.shape)
		}
		copy(want.data, got.data)
	}
	return f, nil
}

var errCutShort = errors.New("the file is cut short; copy or download it again")

// readHeader splits a file into its JSON header, which follows its own length, and the tensors' bytes.
// Unlike the library's reader, it tells a file that is cut short from one that is something else.
func readHeader(raw []byte) (header safetensors.Metadata, body []byte, err error) {
	const start, limit = 8, 100 << 20
	if len(raw) <= start {
		return header, nil, errCutShort
	}
	length := binary.LittleEndian.Uint64(raw)
	if raw[start] != '{' || length > limit {
		return header, nil, errors.New("not a safetensors file")
	}
	if length > uint64(len(raw)-start) {
		return header, nil, errCutShort
	}
	if err := json.Unmarshal(raw[start:start+length], &header); err != nil {
		return header, nil, fmt.Errorf("the safetensors header is damaged: %w", err)
	}
	return header, raw[start+length:], nil
}

func readArchitecture(metadata map[string]string) (a Architecture, err error) {
	version, err := strconv.Atoi(metadata[versionKey])
	if err != nil || version < 1 {
		return a, fmt.Errorf("a safetensors file, but not a liftcrf network: its metadata has no %s", versionKey)
	}
	if version > formatVersion {
		return a, fmt.Errorf("the file is from a newer format (version %d, and this program reads up to %d); upgrade liftcrf", version, formatVersion)
	}
	if err := json.Unmarshal([]byte(metadata[architectureKey]), &a); err != nil {
		return a, fmt.Errorf("the architecture is damaged: %w", err)
	}
	return a, a.Check()
}
