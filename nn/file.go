package nn

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/nn/internal/layer"
)

// A File is a network, with whatever its owner keeps beside it, in the safetensors format.
//
// Each parameter is a float32 tensor of its own name, such as layers.0.weight. The metadata are:
//
//	nn.version       2
//	nn.networks      JSON that gives each network's registered "design" and its "settings"; the main one's key is ""
//	nn.architecture  the main network's settings again, if it is a chain; version 1 has only this, and only chains
//	nn.checksum      of all the rest; a program that changes the file must remove it
type File struct {
	Network  *Network
	Metadata map[string]string
	Extra    map[string][]float32 // stored as the tensors extra.NAME
	Others   map[string]*Network  // further networks, whose parameters are stored as NAME/PARAMETER
}

const (
	formatVersion   = 2
	versionKey      = "nn.version"
	networksKey     = "nn.networks"
	architectureKey = "nn.architecture"
	extraPrefix     = "extra."
)

func tensorName(network string, p Parameter) string {
	if network == "" {
		return p.Name
	}
	return network + "/" + p.Name
}

// Encode writes the file. The same content always gives the same bytes.
func (f File) Encode(w io.Writer) error {
	networks := map[string]*Network{"": f.Network}
	maps.Copy(networks, f.Others)
	if slices.Contains(slices.Collect(maps.Values(networks)), nil) || len(networks) != len(f.Others)+1 {
		return errors.New("nn: a file needs a network, and a name and a network for each of its others")
	}
	tensors, designs := map[string]Array{}, map[string]storedDesign{}
	for name, n := range networks {
		err := n.fetch()
		if err != nil {
			return err
		}
		if designs[name], err = storeDesign(n.design); err != nil {
			return err
		}
		for _, p := range n.parameters {
			if _, taken := tensors[tensorName(name, p)]; taken || strings.HasPrefix(tensorName(name, p), extraPrefix) {
				return fmt.Errorf("nn: the tensor name %s is taken; rename the parameter", tensorName(name, p))
			}
			tensors[tensorName(name, p)] = Array{p.Shape, p.Values}
		}
		if err := n.checkFinite(name); err != nil {
			return fmt.Errorf("nn: %w", err)
		}
	}
	for name, data := range f.Extra {
		tensors[extraPrefix+name] = Array{[]int{len(data)}, data}
	}

	text, err := json.Marshal(designs)
	if err != nil {
		return err
	}
	metadata := map[string]string{versionKey: strconv.Itoa(formatVersion), networksKey: string(text)}
	if _, isChain := f.Network.design.(Architecture); isChain {
		metadata[architectureKey] = string(designs[""].Settings)
	}
	for key, value := range f.Metadata {
		if isReserved(key, value) {
			return fmt.Errorf("nn: the metadata key %q is reserved", key)
		}
		metadata[key] = value
	}
	return writeTensors(w, metadata, tensors)
}

func isReserved(key, _ string) bool {
	return key == versionKey || key == networksKey || key == architectureKey || key == checksumKey
}

// Decode reads what Encode wrote, in this or an earlier version, up to 2 GiB. Each network's design must be registered.
// Its errors read well after the file's name and a colon.
func Decode(r io.Reader) (File, error) {
	header, err := readHeader(r)
	if err != nil {
		return File{}, err
	}
	f := File{Metadata: maps.Clone(header.Metadata()), Extra: map[string][]float32{}, Others: map[string]*Network{}}
	designs, err := readDesigns(f.Metadata)
	if err != nil {
		return File{}, err
	}
	maps.DeleteFunc(f.Metadata, isReserved)
	tensors, err := readTensors(r, header)
	if err != nil {
		return File{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(designs)) {
		if f.Others[name], err = restore(name, designs[name], tensors); err != nil {
			return File{}, err
		}
	}
	f.Network = f.Others[""]
	delete(f.Others, "")
	for name, t := range tensors {
		if extra, ok := strings.CutPrefix(name, extraPrefix); ok {
			f.Extra[extra] = t.Data
		}
	}
	return f, nil
}

func readDesigns(metadata map[string]string) (designs map[string]storedDesign, err error) {
	switch version, err := strconv.Atoi(metadata[versionKey]); {
	case err != nil || version < 1:
		return nil, fmt.Errorf("a safetensors file, but not a liftcrf network: its metadata has no %s", versionKey)
	case version > formatVersion:
		return nil, fmt.Errorf("the file is from a newer format (version %d, and this program reads up to %d); upgrade liftcrf", version, formatVersion)
	case version == 1:
		return map[string]storedDesign{"": {"chain", []byte(metadata[architectureKey])}}, nil
	}
	if err := json.Unmarshal([]byte(metadata[networksKey]), &designs); err != nil || designs[""].Name == "" {
		return nil, fmt.Errorf("the list of networks is damaged: %w", cmp.Or(err, errors.New("it has no main one")))
	}
	return designs, nil
}

// restore makes a network, and takes its weights out of the tensors.
func restore(name string, stored storedDesign, tensors map[string]Array) (*Network, error) {
	design, err := stored.design()
	if err != nil {
		return nil, err
	}
	n, err := declared(design)
	if err != nil {
		return nil, err
	}
	for _, p := range n.parameters { // before any memory is taken on the settings' word
		if got := tensors[tensorName(name, p)]; !slices.Equal(got.Shape, p.Shape) || len(got.Data) != sizeOf(p.Shape) {
			return nil, fmt.Errorf("the network needs a tensor %s of shape %v, which the file lacks", tensorName(name, p), p.Shape)
		}
	}
	n.allocate()
	for _, p := range n.parameters {
		copy(p.Values, tensors[tensorName(name, p)].Data)
		delete(tensors, tensorName(name, p))
	}
	if err := n.checkFinite(name); err != nil {
		return nil, fmt.Errorf("the file is damaged: %w", err)
	}
	return n, nil
}

func (n *Network) checkFinite(name string) error {
	for _, p := range n.parameters {
		if !layer.Finite(p.Values) {
			return fmt.Errorf("the weights %s are not all finite numbers", tensorName(name, p))
		}
	}
	return nil
}
