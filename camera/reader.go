package camera

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"

	"github.com/liftcrf/liftcrf/internal/fileio"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/usage"
)

// A Reader makes rigs as its settings say. It keeps the last one, which usually serves the next pair too.
// Several goroutines may use it at once.
type Reader struct {
	Settings

	// Open, if not nil, opens the files in place of the operating system.
	Open func(path string) (fs.File, error)

	mutex  sync.Mutex
	names  string     // of the files that were read last
	files  []*entries // their contents, since a pipe can be read only once
	images images
	rig    *Rig
}

// images are what a pair's rig depends on besides its files.
type images struct {
	sizes [2]image.Point
	grey  bool
}

// Rig returns the rig of a pair, or nil if the settings name no calibration. Where a file of KITTI's has both of its
// pairs of cameras, grey images are from cameras 0 and 1, and others from 2 and 3.
func (r *Reader) Rig(pair string, size image.Point, isGrey func() bool) (*Rig, error) {
	return r.RigOfSizes(pair, size, size, isGrey)
}

// RigOfSizes is [Reader.Rig] for two raw cameras, whose images may differ in size.
func (r *Reader) RigOfSizes(pair string, left, right image.Point, isGrey func() bool) (_ *Rig, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := r.load(pair); err != nil || !r.Given() {
		return nil, err
	}
	if wanted := (images{[2]image.Point{left, right}, r.files != nil && r.files[0].has("P0", "P_rect_00") && isGrey()}); r.rig == nil || r.images != wanted {
		r.images = wanted
		r.rig, err = r.build()
	}
	return r.rig, err
}

// Load checks the settings, and reads a pair's files before the size of its images is known.
func (r *Reader) Load(pair string) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.load(pair)
}

func (r *Reader) load(pair string) error {
	if err := r.Check(); err != nil {
		return err
	}
	if !r.Given() && (r.Rectify != nil && *r.Rectify || r.CalibrationScale != 0 || r.Lens+r.BaselineUnit != "") {
		return usage.Errorf("`rectify`, `lens`, `calibration_scale` and `baseline_unit` go with `calibration`")
	}
	paths, err := r.Files(pair)
	names := strings.Join(paths, " and ")
	if err != nil || names == r.names {
		return err
	}
	var files []*entries
	for _, path := range paths {
		cameras, err := r.read(path)
		if err != nil {
			return imagefile.Named(path, err)
		}
		files = append(files, cameras...)
	}
	r.names, r.files, r.rig = names, files, nil
	return nil
}

const (
	largestFile    = 1 << 20 // two hundred times KITTI's calib_cam_to_cam
	largestArchive = 1 << 28 // with the maps that rectify 4K images
	gzipMagic      = "\x1f\x8b"
)

// withoutMaps reads a text, but for its very long lists of numbers. Those are the maps that rectify, which programs often save too.
func withoutMaps(r *bufio.Reader) (text []byte, err error) {
	const longest = 1 << 16 // bytes
	run := 0
	for range largestArchive {
		c, err := r.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && run <= longest:
			return text, nil
		case errors.Is(err, io.EOF) || len(text) > largestFile:
			return nil, errTooLong
		case err != nil:
			return nil, err
		case strings.IndexByte("0123456789 ,.-+e\r\n", c) >= 0:
			if run++; run <= longest {
				text = append(text, c)
			}
			continue
		case run > longest:
			text = text[:len(text)-longest]
		}
		text, run = append(text, c), 0
	}
	return nil, errTooLong
}

var errTooLong = errors.New("the file is longer than the limit of 1 MiB, without its maps")

// read returns a file's entries, or those of each camera if it has the same keys for both.
func (r *Reader) read(path string) (_ []*entries, err error) {
	var file io.ReadCloser
	switch {
	case r.Content != "" && path == r.Calibration:
		file = io.NopCloser(strings.NewReader(r.Content))
	case r.Open != nil:
		file, err = r.Open(path)
	default:
		file, err = os.Open(path)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	buffered := bufio.NewReader(file)
	if start, _ := buffered.Peek(len(gzipMagic)); string(start) == gzipMagic {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		buffered = bufio.NewReader(unpacked)
	}
	if start, _ := buffered.Peek(len(zipMagic)); string(start) == zipMagic {
		content, err := fileio.ReadAll(buffered, largestArchive)
		e := newEntries()
		return []*entries{e}, cmp.Or(err, e.addNPZ(content))
	}
	if start, _ := buffered.Peek(len("MATLAB")); bytes.HasPrefix(start, []byte("\x80")) || string(start) == "MATLAB" {
		return nil, errors.New("a pickle or MATLAB's file is not read; save its arrays under OpenCV's names, as with numpy.savez")
	}
	content, err := withoutMaps(buffered)
	if err != nil {
		return nil, err
	}
	text, err := fileio.DecodeText(content)
	if err != nil {
		return nil, err
	}
	text = newlines.Replace(text)
	if ostCamera.MatchString(text) {
		return parseOST(text), nil
	}
	e, err := parse(text)
	return []*entries{e}, err
}

func (r *Reader) build() (*Rig, error) {
	if r.files == nil {
		middle := Calibration{Focal: r.Focal * cmp.Or(r.CalibrationScale, 1), Baseline: r.Baseline}
		middle.CentreX, middle.CentreY = float64(r.images.sizes[0].X-1)/2, float64(r.images.sizes[0].Y-1)/2
		return stated{rectified: middle}.rig(Settings{BaselineUnit: r.BaselineUnit, Rectify: r.Rectify}, r.images.sizes)
	}
	s, err := interpret(r.files, r.Settings, r.images)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.names, err)
	}
	rig, err := s.rig(r.Settings, r.images.sizes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.names, err)
	}
	for k, warning := range rig.Warnings { // a folder's name, and not its file's, so that the warnings of many pairs are equal
		rig.Warnings[k] = r.Calibration + ": " + warning
	}
	return rig, nil
}
