package surveys

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/bits"
	"slices"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/raster"
)

// Resembles reports whether two pairs are one, perhaps saved in another way: they have the same pixels,
// or the same uneven truth and much the same left image, or one's left image is a part of the other's.
func (s Summary) Resembles(other Summary) bool {
	const differing = 12 // bits of 64; two scenes differ in half
	sameTruth := s.TruthFingerprint == other.TruthFingerprint && s.Least < s.Greatest
	return s.Fingerprint == other.Fingerprint || sameTruth && bits.OnesCount64(s.sketch^other.sketch) <= differing || s.partOf(&other) || other.partOf(&s)
}

func (s *Summary) partOf(whole *Summary) bool {
	const enough = 4 // a plain image has one mark at most
	lacking := func(mark uint32) bool {
		_, found := slices.BinarySearch(whole.marks, mark)
		return !found
	}
	return s.Width*s.Height < whole.Width*whole.Height && len(s.marks) >= enough && !slices.ContainsFunc(s.marks, lacking)
}

// marks returns the hashes of one in a thousand of the runs of pixels along an image's rows, in order.
// A run's own hash chooses it, so an image has all the marks of its crops.
func marks(m *dataset.Image) (chosen []uint32) {
	const run, mixer, rarity = 16, 0x9e3779b97f4a7c15, 10 // one in 2^rarity is chosen
	for row := range slices.Chunk(m.Pix, m.Width*m.Channels) {
		var hash uint64
		for x := range m.Width {
			hash = hash<<(64/run) + (uint64(row[x*m.Channels])+1)*mixer // so a pixel has left it after a run
			if mixed := (hash ^ hash>>32) * mixer; x >= run && mixed>>(64-rarity) == 0 {
				chosen = append(chosen, uint32(mixed>>(32-rarity)))
			}
		}
	}
	slices.Sort(chosen)
	return slices.Clone(slices.Compact(chosen))
}

// sketch says for each of 8x8 cells whether it is brighter than the cell on its right.
func sketch(m *dataset.Image) (brighter uint64) {
	const rows, columns = 8, 9
	var sums, counts [rows][columns]float64
	for y := 0; y < m.Height; y += 2 {
		for x := 0; x < m.Width; x += 2 {
			row, column := y*rows/m.Height, x*columns/m.Width
			sums[row][column] += float64((*raster.Image)(m).Value(y*m.Width+x, 1)) // green is closest to grey
			counts[row][column]++
		}
	}
	for row := range rows {
		for column := range columns - 1 {
			if sums[row][column]*counts[row][column+1] > sums[row][column+1]*counts[row][column] {
				brighter |= 1 << (row*(columns-1) + column)
			}
		}
	}
	return brighter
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
