package camera

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"regexp"
	"strings"

	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/npy"
)

const zipMagic = "PK\x03\x04"

// addNPZ reads the small arrays of numbers in NumPy's archive. It may also hold maps for rectifying, and Python's objects.
func (e *entries) addNPZ(content []byte) error {
	const largestArray = 1024 // bytes, with the header
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return imagefile.Damaged(err)
	}
	for _, file := range archive.File {
		if file.UncompressedSize64 > largestArray {
			continue
		}
		member, err := file.Open()
		if err != nil {
			return imagefile.Damaged(err)
		}
		array, err := npy.Open(member, int64(file.UncompressedSize64))
		if err != nil {
			continue
		}
		values, err := npy.Values[float64](array)
		if err != nil {
			return fmt.Errorf("%s %w", file.Name, err)
		}
		e.add(strings.TrimSuffix(file.Name, ".npy"), fmt.Sprint(values))
	}
	return nil
}

// base64Header names the type of a matrix's elements, and is padded to 24 bytes.
var base64Header = regexp.MustCompile(`^\d*([dfi]) {16,}$`)

// unpacked returns the numbers of a matrix that OpenCV has written in Base64. Any other text stays as it is.
func unpacked(text string) string {
	const headerSize = 24
	data, err := base64.StdEncoding.DecodeString(strings.NewReplacer("$base64$", "", " ", "").Replace(text))
	header := base64Header.FindSubmatch(data[:min(len(data), headerSize)])
	if err != nil || len(data) < headerSize || header == nil {
		return text
	}
	decode := map[string]func([]byte) string{"d": printed[float64], "f": printed[float32], "i": printed[int32]}[string(header[1])]
	return decode(data[headerSize:])
}

func printed[T float64 | float32 | int32](data []byte) string {
	values := make([]T, len(data)/binary.Size(T(0)))
	_, _ = binary.Decode(data, binary.LittleEndian, values) // the length fits
	return fmt.Sprint(values)
}
