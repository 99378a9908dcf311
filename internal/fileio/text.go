package fileio

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// largestText holds a list of some 300,000 pairs.
const largestText = 64 << 20

// DecodeText returns the text of a UTF-8 file, or of a UTF-16 one with a byte-order mark.
func DecodeText(content []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	return string(text), err
}

// ReadText returns the text of the file or pipe at path. It refuses more than 64 MiB.
func ReadText(path string) (string, error) { return decoded(ReadFile(path, largestText)) }

// ReadAllText is [ReadText] for a file that is open.
func ReadAllText(r io.Reader) (string, error) { return decoded(ReadAll(r, largestText)) }

func decoded(content []byte, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return DecodeText(content)
}
