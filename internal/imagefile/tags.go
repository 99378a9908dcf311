package imagefile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"image"
	"slices"

	"github.com/bep/imagemeta"
	"golang.org/x/image/tiff"
)

// tags are what an image's EXIF data says of how its pixels lie.
type tags struct {
	orientation int  // 1 is upright, and 0 not stated
	planes      bool // a TIFF file keeps each colour apart, which its decoder would not notice
}

// readTags returns what it can find, since damaged tags do not spoil an image.
func readTags(content []byte, format string) (found tags) {
	container, tagged := map[string]imagemeta.ImageFormat{
		"jpeg": imagemeta.JPEG, "png": imagemeta.PNG, "tiff": imagemeta.TIFF, "webp": imagemeta.WebP,
	}[format]
	if !tagged {
		return found
	}
	values := map[string]uint16{}
	_, _ = imagemeta.Decode(imagemeta.Options{
		R: bytes.NewReader(content), ImageFormat: container, Sources: imagemeta.EXIF,
		HandleTag: func(tag imagemeta.TagInfo) error {
			if value, ok := tag.Value.(uint16); ok && tag.Namespace == "IFD0" {
				values[tag.Tag] = value
			}
			return nil
		},
	})
	return tags{int(values["Orientation"]), format == "tiff" && values["PlanarConfiguration"] == 2 && values["SamplesPerPixel"] > 1}
}

// holdsSeveral reports whether a file that has been decoded is an animated PNG, or a TIFF file whose second page is no preview.
func holdsSeveral(content []byte, format string, width int) bool {
	switch format {
	case "png":
		head, _, _ := bytes.Cut(content, []byte("IDAT"))
		return bytes.Contains(head, []byte("\x00\x00\x00\x08acTL"))
	case "tiff": // a page is a count, entries of 12 bytes, and the next page's offset
		var order binary.ByteOrder = binary.BigEndian
		if content[0] == 'I' {
			order = binary.LittleEndian
		}
		page := content[order.Uint32(content[4:]):]
		next := page[2+12*int(order.Uint16(page)):]
		if len(next) < 4 || order.Uint32(next) == 0 {
			return false
		}
		second, err := tiff.DecodeConfig(bytes.NewReader(slices.Concat(content[:4], next[:4], content[8:])))
		return err == nil && second.Width >= width
	}
	return false
}

// Notes says how the images of a pair differ from their files.
func Notes(left, right *Image) (notes []string) {
	if orientation := cmp.Or(left.orientation, right.orientation); orientation != 0 {
		notes = append(notes, fmt.Sprintf("an image is turned as its EXIF orientation %d says, and the maps are upright too; "+
			"remove the tag if the pixels are right as they are stored", orientation))
	}
	return notes
}

// upright returns the image as viewers show it. EXIF's orientations 2 to 8 say where the stored first row and column belong.
func (m *Image) upright(orientation int) *Image {
	if orientation < 2 || orientation > 8 {
		return m
	}
	size, first, across, down := image.Pt(m.Width, m.Height), 0, 1, m.Width // the stored pixels' steps along the upright axes
	if orientation >= 5 {
		size, across, down = image.Pt(m.Height, m.Width), down, across
	}
	if slices.Contains([]int{2, 3, 6, 7}, orientation) {
		first, across = first+(size.X-1)*across, -across
	}
	if slices.Contains([]int{3, 4, 7, 8}, orientation) {
		first, down = first+(size.Y-1)*down, -down
	}
	turned := m.Gather(size, func(y int) (_, _ int) { return first + y*down, across })
	return &Image{Image: turned, White: m.White, orientation: orientation}
}
