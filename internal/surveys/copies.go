package surveys

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"image"
	"math"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
)

// Copies reports for each pair whether it is one of the others, perhaps saved in another way, resized, upside down or cut otherwise.
func Copies(pairs, others []Summary) []bool {
	marked := map[uint32][]int{} // the others that have a mark
	for k, other := range others {
		for _, m := range other.marks {
			marked[m.hash] = append(marked[m.hash], k)
		}
	}
	copies, shared := make([]bool, len(pairs)), make([]int, len(others))
	for i := range pairs {
		pair := &pairs[i]
		clear(shared)
		for _, m := range pair.marks {
			for _, k := range marked[m.hash] {
				shared[k]++
			}
		}
		for k := 0; k < len(others) && !copies[i]; k++ {
			copies[i] = pair.showsAllOf(&others[k]) || shared[k] >= enoughMarks && pair.overlaps(&others[k])
		}
	}
	return copies
}

// showsAllOf reports whether two pairs show the same whole frame. A likeness alone proves nothing, since a video's frames have it too.
// So they must also have the same truth, or differ in size as their disparities do.
func (s *Summary) showsAllOf(other *Summary) bool {
	const recoloured, resized = 0.7, 0.98 // the least likeness
	if s.Fingerprint == other.Fingerprint {
		return true
	}
	if s.rows == other.rows && s.Least < s.Greatest {
		return s.sketch.likeness(other.sketch) > recoloured
	}
	near := func(a, b float64) bool { return math.Abs(a-b) < 0.05*math.Abs(b) } // KITTI's sizes are that near to each other
	scale := float64(s.Width) / float64(other.Width)
	return !near(scale, 1) && near(s.mean, scale*other.mean) && s.sketch.likeness(other.sketch) > resized
}

// A sketch is the brightness of an image's cells, less the mean of each row, since most scenes are bright at the top. Its length is 1 or 0.
type sketch [8][16]float32

func newSketch(m *dataset.Image) *sketch {
	var s sketch
	rows, columns := len(s), len(s[0])
	var squares float64
	for row := range rows {
		var mean float32
		for column := range columns {
			s[row][column] = brightness(m, image.Rect(column*m.Width/columns, row*m.Height/rows, (column+1)*m.Width/columns, (row+1)*m.Height/rows))
			mean += s[row][column] / float32(columns)
		}
		for column := range columns {
			s[row][column] -= mean
			squares += float64(s[row][column] * s[row][column])
		}
	}
	for i := range rows * columns {
		s[i/columns][i%columns] /= float32(max(math.Sqrt(squares), 1))
	}
	return &s
}

func brightness(m *dataset.Image, cell image.Rectangle) float32 {
	var sum float64
	for y := cell.Min.Y; y < cell.Max.Y; y++ {
		for x := cell.Min.X; x < cell.Max.X; x++ {
			sum += green(m, y*m.Width+x)
		}
	}
	return float32(sum / float64(max(cell.Dx()*cell.Dy(), 1)))
}

// likeness is the correlation with another sketch, whichever way up that is. A pair without truth has no sketch.
func (s *sketch) likeness(other *sketch) float32 {
	if s == nil || other == nil {
		return 0
	}
	var upright, flipped float32
	for row := range s {
		for column, v := range s[row] {
			upright += v * other[row][column]
			flipped += v * other[len(s)-1-row][column]
		}
	}
	return max(upright, flipped)
}

// digest returns a hash of the truth's rows in which their order does not count, and the truth's mean.
func digest(truth *disparity.Map, labelled int) (rows uint64, mean float64) {
	for row := range slices.Chunk(truth.Pix, truth.Width) {
		var hash uint64
		for x, d := range row {
			if disparity.Known(d) {
				hash = mix(hash + uint64(x)<<32 + uint64(math.Float32bits(d)))
				mean += float64(d)
			}
		}
		rows += hash
	}
	return rows, mean / float64(labelled)
}

// TruthFingerprint identifies the truth by its known values and their places, however its file marks the others. It is "" if there is none.
func TruthFingerprint(truth *disparity.Map) string {
	if truth == nil {
		return ""
	}
	hash := sha256.New()
	var row []byte
	for y := range truth.Height {
		row = row[:0]
		for _, d := range truth.Pix[y*truth.Width:][:truth.Width] {
			bits := uint32(math.MaxUint32)
			if disparity.Known(d) {
				bits = math.Float32bits(d)
			}
			row = binary.LittleEndian.AppendUint32(row, bits)
		}
		hash.Write(row)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
