package camera

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// entries are a file's values by their keys, whatever its syntax, with the first error in reading them.
// A list or a matrix is its numbers in a row, and a nested key is joined to its parents.
type entries struct {
	values    map[string]string
	ambiguous map[string]bool // the keys that have two different values
	room      int             // for more text, since YAML's aliases could repeat a node without end
	err       error
}

func newEntries() *entries {
	return &entries{values: map[string]string{}, ambiguous: map[string]bool{}, room: 4 * largestFile}
}

// key returns the form in which names are compared, so that cameraMatrix1 is camera_matrix_1.
func key(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

func (e *entries) add(name, value string) {
	name, value = key(name), strings.Join(strings.Fields(value), " ")
	if earlier, repeated := e.values[name]; repeated && earlier != value {
		e.ambiguous[name] = true
	}
	e.values[name] = value
}

func (e *entries) fail(format string, args ...any) {
	e.err = cmp.Or(e.err, fmt.Errorf(format, args...))
}

func (e *entries) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return e.values[key(name)] != "" })
}

// first returns the first of several spellings that the file has, or else the first of all.
func (e *entries) first(names ...string) string {
	return names[max(0, slices.IndexFunc(names, func(name string) bool { return e.has(name) }))]
}

func (e *entries) text(name string) string {
	if e.ambiguous[key(name)] {
		e.fail("two lines give %s different values; keep one", name)
	}
	return e.values[key(name)]
}

var separators = strings.NewReplacer("[", " ", "]", " ", ";", " ", ", ", " ")

// list returns all the numbers of a key.
func (e *entries) list(name string) (numbers []float64) {
	for word := range strings.FieldsSeq(separators.Replace(unpacked(e.text(name)))) {
		number, err := strconv.ParseFloat(word, 64)
		if err != nil || math.IsNaN(number-number) {
			e.fail("%s has %.40q, which is not a number such as 1.5", name, word)
			number = 0
		}
		numbers = append(numbers, number)
	}
	return numbers
}

// numbers always returns count of them.
func (e *entries) numbers(name string, count int) []float64 {
	numbers := e.list(name)
	if len(numbers) == 0 {
		e.fail("it lacks %s; add that", name)
	}
	if len(numbers) != count {
		e.fail("%s has %d numbers, and needs %d", name, len(numbers), count)
		return make([]float64, count)
	}
	return numbers
}

func (e *entries) number(name string) float64 { return e.numbers(name, 1)[0] }

// optional returns a number, or 0 if the file has none.
func (e *entries) optional(name string) float64 {
	if !e.has(name) {
		return 0
	}
	return e.number(name)
}

// size returns a width and a height from one key, or 0 if the file has none.
func (e *entries) size(name string) image.Point {
	if !e.has(name) {
		return image.Point{}
	}
	size := e.numbers(name, 2)
	return point(size[0], size[1])
}

func point(x, y float64) image.Point {
	return image.Pt(int(min(max(x, 0), 1e9)), int(min(max(y, 0), 1e9)))
}

// rotation reads a matrix, or Rodrigues's vector. ROS writes zeros for none.
func (e *entries) rotation(name string) rotation {
	if axis := e.list(name); len(axis) == 3 {
		return rodrigues(vector(axis))
	}
	m := e.numbers(name, 9)
	r := rotation{vector(m), vector(m[3:]), vector(m[6:])}
	if r == (rotation{}) {
		return identity
	}
	if !r.valid() {
		e.fail("%s is not a rotation", name)
	}
	return r
}

// pose reads a 4x4 matrix, or its first three rows.
func (e *entries) pose(name string) pose {
	m := append(e.list(name), 0, 0, 0, 1)
	if len(m) != 16 {
		m = e.numbers(name, 16)
	}
	p := pose{rotation{vector(m), vector(m[4:]), vector(m[8:])}, vector{m[3], m[7], m[11]}}
	if !p.rotation.valid() || vector(m[12:]) != (vector{}) {
		e.fail("%s is not a rotation and a translation, written row by row", name)
	}
	return p
}

// matrix reads a 3x3 camera matrix.
func (e *entries) matrix(name string) lens {
	m := e.numbers(name, 9)
	if m[6] != 0 || m[7] != 0 {
		e.fail("%s is not a camera matrix, whose last row is 0 0 1; transpose it if it is MATLAB's", name)
	}
	return lens{fx: m[0], skew: m[1], cx: m[2], fy: m[4], cy: m[5]}
}

// namedLens reads a lens whose values have a key each, after a prefix.
func (e *entries) namedLens(prefix string) lens {
	return lens{fx: e.number(prefix + "fx"), fy: e.number(prefix + "fy"), cx: e.number(prefix + "cx"), cy: e.number(prefix + "cy")}
}

// coefficients reads the distortion of such a lens. One that is missing is 0.
func (e *entries) coefficients(l *lens, prefix string, names ...string) {
	for k, name := range names {
		l.distortion[k] = e.optional(prefix + name)
	}
}

// equidistant has the names of the models of distortion. The others are all cases of OpenCV's standard one.
var equidistant = map[string]bool{
	"": false, "none": false, "radtan": false, "radialtangential": false, "plumbbob": false, "rational": false, "rationalpolynomial": false,
	"equidistant": true, "equi": true, "fisheye": true, "kannalabrandt": true,
}

// distorted adds to a lens the coefficients of a key, which may be missing, in the named model.
func (e *entries) distorted(l lens, name, model string) lens {
	coefficients, known := e.list(name), false
	l.equidistant, known = equidistant[key(model)]
	used := copy(l.distortion[:], coefficients)
	switch {
	case !known:
		e.fail("its model of distortion is %.40q; calibrate with a radial-tangential, rational or equidistant one", model)
	case l.equidistant && (used < 4 || [10]float64(l.distortion[4:]) != [10]float64{}):
		e.fail("%s has %d numbers, and an equidistant lens needs 4", name, len(coefficients))
	case !slices.Contains([]int{0, 4, 5, 8, 12, 14}, len(coefficients)):
		e.fail("%s has %d numbers, and needs 4, 5, 8, 12 or 14", name, len(coefficients))
	case model == "" && used == 4 && l.distorts():
		e.fail("%s has four numbers, as two models of distortion do; give `lens = equidistant` if they are from cv::fisheye, or else `lens = radtan`", name)
	}
	return l
}
