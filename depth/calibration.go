package depth

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/internal/textfile"
)

// A Calibration describes a rectified pair of cameras. Baseline is in metres, and all else in pixels.
type Calibration struct {
	Focal, Baseline  float64
	CentreX, CentreY float64 // the left camera's principal point
	Offset           float64 // how far to the right of it the right camera's lies, which Middlebury calls doffs
}

// Check reports a calibration that gives no depths.
func (c Calibration) Check() error {
	if !(c.Focal > 0 && c.Baseline > 0) || math.IsInf(c.Focal*c.Baseline, 0) {
		return fmt.Errorf("the focal length is %v and the baseline %v, and both must be positive", c.Focal, c.Baseline)
	}
	return nil
}

// ReadCalibration reads the calibration of a pair from Middlebury's calib.txt, or from a file of KITTI's calib or
// calib_cam_to_cam. If that has both of KITTI's pairs, a grey left image picks cameras 0 and 1, and a coloured one 2 and 3.
func ReadCalibration(path string, left *dataset.Image) (Calibration, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return Calibration{}, err
	}
	c, err := parse(text, left)
	if err != nil {
		return c, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func parse(text string, left *dataset.Image) (c Calibration, err error) {
	switch e := newEntries(text); {
	case e.has("cam0"):
		c, err = e.middlebury(left.Width)
	case e.has("P0"), e.has("P2"):
		c, err = e.kitti("P", left)
	case e.has("P_rect_00"), e.has("P_rect_02"):
		c, err = e.kitti("P_rect_0", left)
	default:
		err = errors.New("it is not a calibration: it has no line cam0, P0 or P_rect_00")
	}
	if err != nil {
		return c, err
	}
	return c, c.Check()
}

func (e *entries) middlebury(width int) (Calibration, error) {
	camera := e.numbers("cam0", 9)
	c := Calibration{Focal: camera[0], CentreX: camera[2], CentreY: camera[5], Offset: e.numbers("doffs", 1)[0], Baseline: e.numbers("baseline", 1)[0] / 1000}
	if e.has("width") {
		if stated := e.numbers("width", 1)[0]; e.err == nil && stated != float64(width) {
			return c, fmt.Errorf("it is for images of width %v, and these have %d", stated, width)
		}
	}
	return c, e.err
}

// kitti reads two 3x4 projections, whose first rows are (focal, 0, centre x, -focal · the camera's x).
func (e *entries) kitti(prefix string, left *dataset.Image) (Calibration, error) {
	camera := 0
	if !e.has(prefix+"0") || e.has(prefix+"2") && !isGrey(left) {
		camera = 2
	}
	l, r := e.numbers(fmt.Sprint(prefix, camera), 12), e.numbers(fmt.Sprint(prefix, camera+1), 12)
	return Calibration{Focal: l[0], Baseline: (l[3] - r[3]) / l[0], CentreX: l[2], CentreY: l[6], Offset: r[2] - l[2]}, e.err
}

func isGrey(m *dataset.Image) bool {
	for pixel := range slices.Chunk(m.Pix, dataset.Channels) {
		if pixel[0] != pixel[1] || pixel[1] != pixel[2] {
			return false
		}
	}
	return true
}

// entries are a file's lines "KEY: VALUES" or "KEY=VALUES", with the first error in reading them.
type entries struct {
	values map[string]string
	err    error
}

var (
	entry  = regexp.MustCompile(`(?:^|[\r\n])\s*(\w+)[ \t]*[:=]([^\r\n#]*)`)
	matrix = strings.NewReplacer("[", " ", "]", " ", ";", " ")
)

func newEntries(text string) *entries {
	e := &entries{values: map[string]string{}}
	for _, match := range entry.FindAllStringSubmatch(text, -1) {
		e.values[strings.ToLower(match[1])] = match[2]
	}
	return e
}

func (e *entries) has(key string) bool { return e.values[strings.ToLower(key)] != "" }

// numbers always returns count of them.
func (e *entries) numbers(key string, count int) []float64 {
	numbers, words := make([]float64, count), strings.Fields(matrix.Replace(e.values[strings.ToLower(key)]))
	if e.err == nil && len(words) != count {
		e.err = fmt.Errorf("%s has %d numbers, and needs %d", key, len(words), count)
	}
	for k := 0; k < count && e.err == nil; k++ {
		var err error
		if numbers[k], err = strconv.ParseFloat(words[k], 64); err != nil || math.IsNaN(numbers[k]-numbers[k]) {
			e.err = fmt.Errorf("%s has %q, which is not a number such as 1.5", key, words[k])
		}
	}
	return numbers
}
