package nn

import (
	"bytes"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// stored returns a file that the Python library safetensors wrote.
func stored() []byte { return must(os.ReadFile("testdata/version1.safetensors")) }

func encode(t *testing.T, f File) []byte {
	var raw bytes.Buffer
	if err := f.Encode(&raw); err != nil {
		t.Fatal(err)
	}
	return raw.Bytes()
}

func TestVersion1IsReadAndWritten(t *testing.T) {
	raw := stored()
	for range 2 {
		f := must(Decode(bytes.NewReader(raw)))
		if want := (Architecture{1, []Layer{{2, 2, 3, Tanh}}}); !reflect.DeepEqual(f.Network.design.(Architecture), want) {
			t.Errorf("the architecture is %v, want %v", f.Network.design.(Architecture), want)
		}
		if !slices.Equal(f.Network.Weights(), []float32{0, 1, 2, 3, 4, 5, 6, 7, -1, -2}) ||
			!reflect.DeepEqual(f.Metadata, map[string]string{"note": "kept"}) ||
			!reflect.DeepEqual(f.Extra, map[string][]float32{"moments": {0.5}, "empty": {}}) {
			t.Errorf("read %v, %v and %v", f.Network.Weights(), f.Metadata, f.Extra)
		}
		if raw = encode(t, f); !bytes.Equal(raw, encode(t, f)) {
			t.Error("one file was written in two ways")
		}
	}
}

func TestDamagedFilesAreExplained(t *testing.T) {
	refused := func(raw []byte, want string) {
		if _, err := Decode(bytes.NewReader(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%d bytes gave %v, want an error with %q", len(raw), err, want)
		}
	}
	raw := stored()
	for size := range raw {
		refused(raw[:size], "cut short")
	}
	refused([]byte("version https://git-lfs.github.com/spec/v1"), "git lfs pull")
	refused([]byte("\x89PNG and so on"), "not a safetensors file")
	for want, change := range map[string][2]string{
		"newer format":          {`"nn.version":"1"`, `"nn.version":"3"`},
		"not a liftcrf network": {"nn.version", "my.version"},
		"kernel 7":              {`kernel\":2`, `kernel\":7`},
		"shape [9 1 2 2]":       {`channels\":2`, `channels\":9`},
		"layers.0.bias":         {"layers.0.bias", "layers.1.bias"},
		"not float32":           {"F32", "I32"},
	} {
		refused(bytes.Replace(raw, []byte(change[0]), []byte(change[1]), 1), want)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(stored())
	f.Fuzz(func(t *testing.T, raw []byte) {
		if file, err := Decode(bytes.NewReader(raw)); err == nil {
			if _, err := Decode(bytes.NewReader(encode(t, file))); err != nil {
				t.Errorf("a file that was read cannot be read again once written: %v", err)
			}
		}
	})
}
