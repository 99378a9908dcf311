package imagefile

import (
	"image"
	"image/png"
	"io"

	"github.com/liftcrf/liftcrf/internal/fileio"
)

// WritePNG writes a picture, whole or not at all.
func WritePNG(path string, picture image.Image) error {
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	return fileio.Write(path, func(w io.Writer) error { return encoder.Encode(w, picture) })
}
