package imagefile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/liftcrf/liftcrf/internal/fileio"
)

// WritePNG writes a picture, whole or not at all.
func WritePNG(path string, picture image.Image) error {
	return fileio.Write(path, func(w io.Writer) error { return encodePNG(w, picture) })
}

func encodePNG(w io.Writer, picture image.Image) error {
	const header = 33 // bytes, up to the end of the first chunk
	var file bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	if err := encoder.Encode(&file, picture); err != nil {
		return err
	}
	_, err := io.CopyN(w, &file, header)
	err = cmp.Or(err, sign(w))
	_, restErr := file.WriteTo(w)
	return cmp.Or(err, restErr)
}

func sign(w io.Writer) error { return writeChunk(w, "tEXt", []byte("Comment\x00"+fileio.Signature)) }

// EncodeGrey16 writes a map as a PNG file of 16 bits. fill gives the values of a row.
// Each row is predicted from the one above, and no repeats are searched for. A map then takes a fifth more room, and a twentieth of the time.
func EncodeGrey16(w io.Writer, width, height int, fill func(y int, row []uint16)) error {
	var data bytes.Buffer
	rows, _ := zlib.NewWriterLevel(&data, zlib.HuffmanOnly) // the level is valid, and a buffer cannot fail
	row, above, filtered := make([]uint16, width), make([]uint16, width), make([]byte, 1+2*width)
	filtered[0] = filterAbove
	for y := range height {
		fill(y, row)
		for x, v := range row {
			filtered[1+2*x], filtered[2+2*x] = byte(v>>8-above[x]>>8), byte(v-above[x])
		}
		_, _ = rows.Write(filtered)
		row, above = above, row
	}
	_ = rows.Close()
	header := binary.BigEndian.AppendUint64(nil, uint64(width)<<32|uint64(height))
	header = append(header, 16, pngGrey, 0, 0, 0)
	_, err := io.WriteString(w, pngSignature)
	return cmp.Or(err, writeChunk(w, "IHDR", header), sign(w), writeChunk(w, "IDAT", data.Bytes()), writeChunk(w, "IEND", nil))
}

func writeChunk(w io.Writer, name string, body []byte) error {
	chunk := binary.BigEndian.AppendUint32(make([]byte, 0, len(body)+12), uint32(len(body)))
	chunk = append(append(chunk, name...), body...)
	_, err := w.Write(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])))
	return err
}
