package dataset

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
)

// A Pair is two rectified images of one size. Do not change the images after the first crop.
type Pair struct {
	Name        string
	Left, Right *Image
	Truth       *disparity.Map // for the left image; nil if there is none

	// Hints, if not nil, are disparities of the left image that another sensor has measured. Most pixels may be unknown.
	Hints *disparity.Map

	// Parts are the regions that the data set scores apart, if [Options.Parts] asked for them.
	Parts []Part

	// Notes say what was doubtful in the pair's files, such as a value that may mark holes. Names are left out.
	Notes []string

	// Doubt, if not nil, says that the truth's file can be read in more than one way. Truth then has its values as they stand.
	Doubt error

	// Rig is the pair's cameras, if a [Capture] has named them. That of a shifted pair is in [Pair.Unshifted].
	Rig *camera.Rig

	// AsItIs says that [Capture.Align] is false, so no labels are widened for the pair. That of a shifted pair is in [Pair.Unshifted].
	AsItIs bool

	// MayBeSwapped says that the cameras seem to converge, and that no file or setting states the order of their views.
	MayBeSwapped bool

	// EightBits says that the images were recorded so, though resampling or JPEG's colours may have given them lower bytes.
	EightBits bool

	// Seen, if aligning has moved the right image, marks its pixels that the camera saw. That of a shifted pair is in [Pair.Unshifted].
	Seen []bool

	unaligned *Image // the right image before that
	unshifted *Pair  // nil unless the pair comes from Shifted
	least     int    // the disparity of unshifted that is 0 here

	measure     sync.Once
	left, right normaliser
	halves      bool // the images are the halves of a frame whose format does not say so
	ordered     bool // their file says which is the left one
}

// A Part is the truth within a region, such as "noc" or "occ foreground".
type Part struct {
	Name  string
	Truth *disparity.Map
}

// ReadPair reads a pair that has no truth, and names it after its left file.
func ReadPair(left, right string) (*Pair, error) { return Capture{}.ReadPair(left, right) }

// ReadPair reads a recorded pair. With a calibration, its two images may differ in size.
func (c Capture) ReadPair(left, right string) (*Pair, error) {
	leftFile, rightFile, err := imagefile.ReadBoth(left, right, func(path string) (*imagefile.Image, error) {
		return imagefile.ReadFile(path, imagefile.Decode)
	})
	if err != nil {
		return nil, err
	}
	p := &Pair{Name: left, Left: (*Image)(leftFile.Image), Right: (*Image)(rightFile.Image), Notes: imagefile.Notes(leftFile, rightFile)}
	p.EightBits = imagefile.EightBits(leftFile, rightFile)
	if err := p.Check(); err != nil && c.Calibration == "" {
		return nil, fmt.Errorf("%s: %w", right, err)
	}
	return p, nil
}

// ReadFrame is [ReadPair] for one file that holds both images.
func ReadFrame(path string) (*Pair, error) {
	return imagefile.ReadFile(path, func(r io.Reader) (*Pair, error) { return DecodeFrame(r, path) })
}

// DecodeFrame reads an MPO file, a JPS file, or an image whose left half is the left view, and names the pair.
func DecodeFrame(r io.Reader, name string) (*Pair, error) {
	v, err := imagefile.DecodeViews(r, name)
	if err != nil {
		return nil, err
	}
	return &Pair{
		Name: name, Left: (*Image)(v.Left.Image), Right: (*Image)(v.Right.Image), Notes: imagefile.Notes(v.Left, v.Right),
		EightBits: imagefile.EightBits(v.Left, v.Right), halves: !v.Stated, ordered: v.Stated,
	}, nil
}

// Check returns an error if the images, the truth and the hints differ in size.
func (p *Pair) Check() error {
	width, height := p.Left.Width, p.Left.Height
	var problem string
	switch {
	case p.Left.malformed() || p.Right.malformed():
		problem = "an image needs 1 or 3 channels, and a value for each channel of each pixel"
	case p.Right.Width != width || p.Right.Height != height:
		problem = fmt.Sprintf("the right image is %dx%d and the left one %dx%d; a rectified pair has one size",
			p.Right.Width, p.Right.Height, width, height)
	case p.Truth != nil && (p.Truth.Width != width || p.Truth.Height != height):
		problem = fmt.Sprintf("the truth is %dx%d and the images %dx%d; give truth of the images' size",
			p.Truth.Width, p.Truth.Height, width, height)
	case p.Hints != nil && (p.Hints.Width != width || p.Hints.Height != height):
		problem = fmt.Sprintf("the hints are %dx%d and the images %dx%d; give hints of the images' size",
			p.Hints.Width, p.Hints.Height, width, height)
	default:
		return nil
	}
	return errors.New(strings.Join(append([]string{problem}, p.Notes...), "; ")) // an EXIF turn may be the cause
}

// Fingerprint identifies the pair by its images' pixels, whatever its name, file format or truth.
// It takes them before aligning, so that the fingerprints in stored runs and models hold however a release aligns.
func (p *Pair) Fingerprint() string {
	hash := sha256.New()
	var rgb []uint16
	var row []byte
	for _, m := range []*Image{p.Left, cmp.Or(p.unaligned, p.Right)} {
		fmt.Fprintf(hash, "%dx%d\n", m.Width, m.Height)
		for y := range m.Height {
			rgb, row = m.span(rgb, y, 0, m.Width), row[:0]
			for _, v := range rgb {
				row = binary.LittleEndian.AppendUint16(row, v)
			}
			hash.Write(row)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// bytes returns the memory that the pair takes.
func (p *Pair) bytes() int64 {
	size := int64(len(p.Left.Pix) + len(p.Left.Low) + len(p.Right.Pix) + len(p.Right.Low))
	for _, m := range []*disparity.Map{p.Truth, p.Hints} {
		if m != nil {
			size += 4 * int64(len(m.Pix))
		}
	}
	for _, part := range p.Parts {
		size += 4 * int64(len(part.Truth.Pix))
	}
	if p.unaligned != nil {
		size += int64(len(p.unaligned.Pix) + len(p.unaligned.Low) + len(p.Seen))
	}
	if p.unshifted != nil {
		size += p.unshifted.bytes()
	}
	return size
}
