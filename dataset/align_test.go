package dataset_test

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/draw"
	"golang.org/x/image/math/f64"

	"github.com/liftcrf/liftcrf/camera"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/synthetic"
)

// moved turns an image about its middle, and then shifts it right and down. What comes into view is black.
func moved(m *dataset.Image, degrees, right, down float64) *dataset.Image {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	x, y, to := float64(m.Width)/2, float64(m.Height)/2, image.NewRGBA64(m.Bounds())
	from := image.NewRGBA64(m.Bounds())
	draw.Draw(from, m.Bounds(), m, image.Point{}, draw.Src)
	draw.BiLinear.Transform(to, f64.Aff3{cos, -sin, x - cos*x + sin*y + right, sin, cos, y - sin*x - cos*y + down}, from, m.Bounds(), draw.Src, nil)
	return dataset.NewImage(to)
}

func mapped(m *dataset.Image, f func(v uint16) uint16) *dataset.Image {
	rgb := m.RGB()
	for i, v := range rgb {
		rgb[i] = f(v)
	}
	return dataset.FromRGB(m.Width, m.Height, rgb)
}

func thermal(m *dataset.Image) *dataset.Image {
	return mapped(m, func(v uint16) uint16 { return 30000 + v>>7 })
}

func cut(m *dataset.Image, window image.Rectangle) *dataset.Image {
	var part []uint16
	rgb := m.RGB()
	for y := window.Min.Y; y < window.Max.Y; y++ {
		part = append(part, rgb[(y*m.Width+window.Min.X)*dataset.Channels:][:window.Dx()*dataset.Channels]...)
	}
	return dataset.FromRGB(window.Dx(), window.Dy(), part)
}

// difference returns the mean difference of two images away from their borders, on a scale of 255.
func difference(a, b *dataset.Image) float64 {
	inner := a.Bounds().Inset(a.Height / 4)
	first, second := cut(a, inner).RGB(), cut(b, inner).RGB()
	sum := 0.0
	for i, v := range first {
		sum += math.Abs(float64(v) - float64(second[i]))
	}
	return sum / float64(257*len(first))
}

func wantRefused(t *testing.T, c dataset.Capture, pair *dataset.Pair, words string) {
	t.Helper()
	if _, err := c.Preparer().Prepare(pair); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want a refusal with %q", err, words)
	}
}

func wantUntouched(t *testing.T, name string, left, right *dataset.Image) {
	t.Helper()
	if pair, err := (dataset.Capture{}).Preparer().Prepare(&dataset.Pair{Left: left, Right: right}); err != nil {
		t.Errorf("%s: %v", name, err)
	} else if pair.Left != left || pair.Right != right || pair.Notes != nil {
		t.Errorf("%s is changed: %q", name, pair.Notes)
	}
}

// scenes are large enough to be judged.
func scenes(t *testing.T) (pairs []*dataset.Pair) {
	count := 3
	if testing.Short() {
		count = 2
	}
	for _, entry := range synthetic.New(3, count).Entries {
		pairs = append(pairs, read(t, entry).Zoomed(1.5))
	}
	return pairs
}

func TestAligningRestoresTheRightImage(t *testing.T) {
	for _, sound := range scenes(t) {
		window := sound.Right.Bounds()
		for said, right := range map[string]*dataset.Image{
			"2 rows off":                   moved(sound.Right, 0, 0, -2),
			"12 rows off":                  moved(sound.Right, 0, 0, 12.3),
			"was rolled by 2.0°":           moved(sound.Right, 2, 0, 0),
			"5 rows off and rolled by 1.0": moved(sound.Right, -1, 0, 5),
			"scaled by 4%":                 cut(sound.Zoomed(25.0/24).Right, window.Add(window.Max.Div(48))),
		} {
			pair := prepare(t, dataset.Capture{}, &dataset.Pair{Left: sound.Left, Right: right})
			wantWarning(t, pair, said)
			if got, near := difference(pair.Right, sound.Right), difference(moved(sound.Right, 0, 0.7, 0.4), sound.Right); pair.Left != sound.Left || got > near {
				t.Errorf("%s, %s: the images differ by %.2f, and by %.2f at under a pixel apart", sound.Name, said, got, near)
			}
			if prepare(t, dataset.Capture{Align: new(false)}, &dataset.Pair{Left: sound.Left, Right: right}).Right != right {
				t.Error("the image is aligned though that is turned off")
			}
		}
	}
}

func TestSoundPairsAreUntouched(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	noisy := func(v uint16) uint16 { return v/16 + uint16(random.IntN(1000)) }
	for _, sound := range scenes(t) {
		left, right := sound.Left, sound.Right
		wantUntouched(t, "a scene", left, right)
		wantUntouched(t, "a darker right image", left, mapped(right, func(v uint16) uint16 { return v / 3 }))
		wantUntouched(t, "a night", mapped(left, noisy), mapped(right, noisy))
		wantUntouched(t, "thermal with borders", moved(thermal(left), 0, 5, 3), moved(thermal(right), 0, 5, 3))
		wantUntouched(t, "converging cameras", left, moved(right, 0, float64(slices.Max(sound.Surfaces())-5), 0))
	}
	board := &dataset.Image{Width: 320, Height: 120, Channels: 1}
	for i := range board.Width * board.Height {
		board.Pix = append(board.Pix, uint8((i%320/10+i/320/10)%2*200))
	}
	wantUntouched(t, "a chequerboard", board, moved(board, 0, -3, 0))
}

func resaved(t *testing.T, m *dataset.Image) *dataset.Image {
	t.Helper()
	var file bytes.Buffer
	if err := jpeg.Encode(&file, m, &jpeg.Options{Quality: 50}); err != nil {
		t.Fatal(err)
	}
	decoded, err := jpeg.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	return dataset.NewImage(decoded)
}

func TestWhatIsNoPairIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	all, random := scenes(t), rand.New(rand.NewPCG(1, 1))
	for k, sound := range all {
		left, right := sound.Left, sound.Right
		for _, c := range []struct {
			left, right *dataset.Image
			cause       string
		}{
			{right, left, "swapped"},
			{right, moved(left, 0, 0, 4), "swapped"},
			{left, all[(k+1)%len(all)].Right, "one scene"},
			{left, moved(right, 180, 0, 0), "do not match"},
			{left, mapped(right, func(v uint16) uint16 { return ^v }), "do not match"},
			{left, mapped(right, func(uint16) uint16 { return 257 }), "blank"},
			{left, left, "identical"},
			{left, resaved(t, left), "same image twice"},
			{left, moved(left, 0, -6, 2), "same image twice"},
			{left, moved(left, 0, -20, -1), "same image twice"},
			{left, moved(left, 1, 0, 0), "same image twice"},
			{left, moved(left, -2, 0, 3), "same image twice"},
			{left, sound.Mirrored().Left, "mirrored"},
			{sound.Mirrored().Right, right, "mirrored"},
			{left, mapped(left, func(v uint16) uint16 { return v/2 + uint16(random.IntN(300)) }), "same image twice"},
		} {
			wantRefused(t, dataset.Capture{}, &dataset.Pair{Left: c.left, Right: c.right}, c.cause)
		}
		prepare(t, dataset.Capture{MinDisparity: -100}, &dataset.Pair{Left: right, Right: left})
	}
}

func TestASmallObjectBeforeAFarSceneShowsDepth(t *testing.T) {
	far := scenes(t)[0].Left
	view := func(shift int) *dataset.Image {
		m := image.NewRGBA(far.Bounds())
		draw.Draw(m, m.Rect, far, image.Point{}, draw.Src)
		draw.Draw(m, image.Rect(150-shift, 40, 200-shift, 90), far, image.Pt(20, 70), draw.Src)
		return dataset.NewImage(m)
	}
	prepare(t, dataset.Capture{}, &dataset.Pair{Left: view(0), Right: view(20)})
}

// captioned has the same lines of text-like marks at the top and the bottom of any image.
func captioned(m *dataset.Image) *dataset.Image {
	rgb := m.RGB()
	for i := range rgb {
		if x, y := i/dataset.Channels%m.Width, i/dataset.Channels/m.Width; min(y, m.Height-1-y) < m.Height/8 {
			rgb[i] = math.MaxUint16 * uint16(rand.NewPCG(uint64(x/3), uint64(y/3)).Uint64()>>40&1)
		}
	}
	return dataset.FromRGB(m.Width, m.Height, rgb)
}

func TestACaptionSaysNothingOfThePair(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	all := scenes(t)
	for k, sound := range all {
		left := captioned(sound.Left)
		wantUntouched(t, "a pair with captions", left, captioned(sound.Right))
		wantRefused(t, dataset.Capture{}, &dataset.Pair{Left: left, Right: captioned(all[(k+1)%len(all)].Right)}, "one scene")
		wantRefused(t, dataset.Capture{}, &dataset.Pair{Left: captioned(sound.Right), Right: left}, "swapped")
		wantWarning(t, prepare(t, dataset.Capture{}, &dataset.Pair{Left: left, Right: captioned(moved(sound.Right, 0, 0, 5))}), "5 rows off")
	}
}

func TestAStreetShowsTheOrderOfConvergedViews(t *testing.T) {
	texture := scenes(t)[0].Left
	for _, horizon := range []float64{-2, -4} { // the disparity of the top row; that of the bottom one is 20 more
		street := image.NewRGBA(texture.Bounds())
		draw.BiLinear.Transform(street, f64.Aff3{1, -20 / float64(texture.Height), -horizon, 0, 1, 0}, texture, texture.Bounds(), draw.Src, nil)
		right := dataset.NewImage(street)
		prepare(t, dataset.Capture{}, &dataset.Pair{Left: texture, Right: right})
		prepare(t, dataset.Capture{}, &dataset.Pair{Left: texture, Right: moved(right, 0, 12, 0)}) // most of it lies beyond infinity
		wantRefused(t, dataset.Capture{}, &dataset.Pair{Left: right, Right: texture}, "swapped")

		calibrated := func(offset int) dataset.Capture {
			text := fmt.Sprintf("cam0=[400 0 %d; 0 400 %d; 0 0 1]\ndoffs=%d\nbaseline=100\n", texture.Width/2, texture.Height/2, offset)
			return dataset.Capture{Settings: camera.Settings{Calibration: "calib.txt", Content: text}}
		}
		prepare(t, calibrated(30), &dataset.Pair{Left: texture, Right: moved(right, 0, 22, 0)})
		wantRefused(t, calibrated(30), &dataset.Pair{Left: right, Right: texture}, "swapped")
		wantRefused(t, calibrated(0), &dataset.Pair{Left: texture, Right: moved(right, 0, 12, 0)}, "`min_disparity")
	}
}

func TestCamerasThatAreNotLevelAreRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for _, sound := range scenes(t) {
		wantRefused(t, dataset.Capture{}, &dataset.Pair{Left: moved(sound.Left, 15, 0, 0), Right: moved(sound.Right, 15, 0, 0)}, "not level")
	}
}

func frameOf(t *testing.T, m *dataset.Image) *dataset.Pair {
	t.Helper()
	var file bytes.Buffer
	if err := png.Encode(&file, m); err != nil {
		t.Fatal(err)
	}
	frame, err := dataset.DecodeFrame(&file, "frame.png")
	if err != nil {
		t.Fatal(err)
	}
	return frame
}

func TestOneViewAboveTheOther(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for _, sound := range scenes(t) {
		stacked := dataset.FromRGB(sound.Left.Width, 2*sound.Left.Height, slices.Concat(sound.Left.RGB(), sound.Right.RGB()))
		pair := prepare(t, dataset.Capture{}, frameOf(t, stacked))
		if wantWarning(t, pair, "above the other"); !slices.Equal(pair.Left.Pix, sound.Left.Pix) || !slices.Equal(pair.Right.Pix, sound.Right.Pix) {
			t.Errorf("%s: the views are not the frame's", sound.Name)
		}
		wantRefused(t, dataset.Capture{}, frameOf(t, sound.Left), "give both images")
		bar := make([]uint16, 5*sound.Left.Width*dataset.Channels)
		barred := dataset.FromRGB(sound.Left.Width, 2*sound.Left.Height+5, slices.Concat(sound.Left.RGB(), bar, sound.Right.RGB()))
		if pair := prepare(t, dataset.Capture{}, frameOf(t, barred)); difference(cut(pair.Right, sound.Right.Bounds()), sound.Right) > 2 {
			t.Errorf("%s: the view under a bar is not found: %q", sound.Name, pair.Notes)
		}
	}
}

func TestAFrameWithADividerIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	sound := scenes(t)[0]
	framed := func(margin, gap int) *dataset.Image {
		view := sound.Left.Bounds().Add(image.Pt(margin, 0))
		frame := image.NewRGBA(image.Rect(0, 0, 2*view.Max.X+gap, view.Dy()))
		draw.Draw(frame, frame.Rect, image.White, image.Point{}, draw.Src)
		draw.Draw(frame, view, sound.Left, image.Point{}, draw.Src)
		draw.Draw(frame, view.Add(image.Pt(view.Dx()+gap, 0)), sound.Right, image.Point{}, draw.Src)
		return dataset.NewImage(frame)
	}
	for _, saved := range []func(*dataset.Image) *dataset.Image{
		func(m *dataset.Image) *dataset.Image { return m },
		func(m *dataset.Image) *dataset.Image { return resaved(t, m) },
	} {
		wantRefused(t, dataset.Capture{}, frameOf(t, saved(framed(0, 20))), "20 pixels divides")
		wantRefused(t, dataset.Capture{}, frameOf(t, saved(framed(0, 2))), "2 pixels divides")
		wantRefused(t, dataset.Capture{}, frameOf(t, saved(framed(10, 6))), "6 pixels divides")
		wantRefused(t, dataset.Capture{}, frameOf(t, saved(framed(12, 0))), "12 pixels at each side")
		prepare(t, dataset.Capture{}, frameOf(t, saved(framed(0, 0))))
		prepare(t, dataset.Capture{}, frameOf(t, saved(framed(10, 20))))
	}

	ovals, width, height := framed(0, 0), sound.Left.Width, sound.Left.Height
	for i := range ovals.Pix { // each lies a little towards the frame's middle
		x, y := i/ovals.Channels%(2*width), i/ovals.Channels/(2*width)
		if math.Hypot(float64(max(x-width, width-x)-width/2+10)/float64(width/2-20), float64(y-height/2)/float64(height)) > 1 {
			ovals.Pix[i] = 0
		}
	}
	prepare(t, dataset.Capture{}, frameOf(t, ovals))
}

func TestAFrameThatWasCroppedUnevenlyIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	sound := scenes(t)[0]
	view := sound.Left.Bounds()
	frame := image.NewRGBA(image.Rect(0, 0, 2*view.Dx(), view.Dy()))
	draw.Draw(frame, view, sound.Left, image.Point{}, draw.Src)
	draw.Draw(frame, view.Add(image.Pt(view.Dx(), 0)), sound.Right, image.Point{}, draw.Src)
	for i := range frame.Pix { // each view grows brighter to the right, so that they differ where they meet
		if i%4 != 3 {
			frame.Pix[i] = frame.Pix[i]/2 + uint8(i/4%view.Dx()*127/view.Dx())
		}
	}
	cropped := func(left, right int) *dataset.Pair {
		return frameOf(t, resaved(t, cut(dataset.NewImage(frame), image.Rect(left, 0, frame.Rect.Dx()-right, view.Dy()))))
	}
	wantRefused(t, dataset.Capture{}, cropped(8, 0), fmt.Sprint("meet at column ", view.Dx()-8))
	wantRefused(t, dataset.Capture{}, cropped(0, 20), fmt.Sprint("meet at column ", view.Dx()))
	prepare(t, dataset.Capture{}, cropped(0, 0))

	three := image.NewRGBA(image.Rect(0, 0, 3*view.Dx(), view.Dy()))
	draw.Draw(three, frame.Rect, frame, image.Point{}, draw.Src)
	draw.Draw(three, view.Add(image.Pt(2*view.Dx(), 0)), frame, image.Point{}, draw.Src)
	wantRefused(t, dataset.Capture{}, frameOf(t, dataset.NewImage(three)), "three pictures")

	padded := image.NewRGBA(image.Rect(0, 0, frame.Rect.Dx()+30, view.Dy()))
	draw.Draw(padded, frame.Rect, frame, image.Point{}, draw.Src)
	wantRefused(t, dataset.Capture{}, frameOf(t, dataset.NewImage(padded)), fmt.Sprint("meet at column ", view.Dx()))

	const margin = 12
	for _, x := range []int{0, view.Dx()} {
		draw.Draw(frame, image.Rect(x, 0, x+margin, view.Dy()), image.Black, image.Point{}, draw.Src)
		draw.Draw(frame, image.Rect(x+view.Dx()-2*margin, 0, x+view.Dx(), view.Dy()), image.White, image.Point{}, draw.Src)
		draw.Draw(frame, image.Rect(x+view.Dx()-margin, 0, x+view.Dx(), view.Dy()), image.Black, image.Point{}, draw.Src)
	}
	prepare(t, dataset.Capture{}, frameOf(t, dataset.NewImage(frame)))
}

func TestOneRigIsAlignedSteadily(t *testing.T) {
	all := scenes(t)
	preparer, still := dataset.Capture{Steady: true}.Preparer(), all[0].Right
	aligned := func(left, right *dataset.Image) *dataset.Image {
		pair, err := preparer.Prepare(&dataset.Pair{Left: left, Right: right})
		if err != nil {
			t.Fatal(err)
		}
		return pair.Right
	}
	first := aligned(all[0].Left, moved(still, 0.5, 0, 4))
	for _, next := range all[1:] {
		aligned(next.Left, moved(next.Right, 0.5, 0, 4.2))
	}
	if got := aligned(all[0].Left, moved(still, 0.5, 0, 4)); !slices.Equal(got.Pix, first.Pix) {
		t.Error("the correction has changed between the frames of one rig")
	}
	if aligned(all[0].Left, still) != still {
		t.Error("another rig's pair gets the first one's correction")
	}
}

func TestACalibrationMayOnlyDrift(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Chdir(t.TempDir())
	sound := scenes(t)[0]
	if err := os.WriteFile("K.txt", fmt.Appendf(nil, "400 0 %d 0 400 %d 0 0 1 0.1", sound.Left.Width/2, sound.Left.Height/2), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []dataset.Capture{{Settings: camera.Settings{Calibration: "K.txt"}}, {Settings: camera.Settings{Focal: 400, Baseline: 0.1}}} {
		wantWarning(t, prepare(t, c, &dataset.Pair{Left: sound.Left, Right: moved(sound.Right, 0, 0, 2)}), "2 rows off")
		wantRefused(t, c, &dataset.Pair{Left: sound.Left, Right: moved(sound.Right, 0, 0, 8)}, "does not fit")
		wantRefused(t, c, &dataset.Pair{Left: sound.Left, Right: moved(sound.Right, 1.5, 0, 0)}, "does not fit")
	}
}

func TestTheFingerprintDoesNotDependOnAligning(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	sound := scenes(t)[0]
	recorded := &dataset.Pair{Left: sound.Left, Right: moved(sound.Right, 1, 0, 4)}
	for _, least := range []int{0, -8, 2} {
		aligned := prepare(t, dataset.Capture{MinDisparity: least}, recorded)
		wantWarning(t, aligned, "is aligned")
		if aligned.Fingerprint() != prepare(t, dataset.Capture{MinDisparity: least, Align: new(false)}, recorded).Fingerprint() {
			t.Errorf("from %d up, the fingerprints differ", least)
		}
	}
}

func TestSurfaces(t *testing.T) {
	left := read(t, synthetic.New(3, 1).Entries[0]).Left
	for _, d := range []int{-30, 3, 40, 100} {
		pair := &dataset.Pair{Left: left, Right: moved(left, 0, -float64(d), 0)}
		if got := slices.Compact(pair.Surfaces()); !slices.Equal(got, []int{d}) {
			t.Errorf("a disparity of %d gives the surfaces %v", d, got)
		}
	}
}

func TestRectifiedRealPairsAndTheirCropsAreUntouched(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes a minute")
	}
	random, size := rand.New(rand.NewPCG(1, 1)), image.Pt(400, 128)
	for _, name := range []string{"kitti2015", "kitti2012", "kitti-road", "middlebury/stereo", "middlebury/mrf-benchmark", "eth3d"} {
		for _, entry := range openReal(t, name).Entries {
			pair := read(t, entry)
			if got := pair.Notes; got != nil {
				t.Errorf("%s has the warnings %q", entry.Name, got)
			}
			if room := pair.Left.Bounds().Max.Sub(size); room.X >= 0 {
				window := image.Rectangle{Max: size}.Add(image.Pt(random.IntN(room.X+1), random.IntN(room.Y+1)))
				wantUntouched(t, fmt.Sprint(name, entry.Name, window), cut(pair.Left, window), cut(pair.Right, window))
			}
			if pair.Truth == nil {
				continue
			}
			if _, err := (dataset.Capture{Hints: dataset.Hints{Map: pair.Truth}}).Preparer().Prepare(pair); err != nil {
				t.Errorf("with its truth as hints: %v", err)
			}
			_, nearest, _ := pair.Truth.Range()
			if s := pair.Surfaces(); len(s) > 1 && (s[1] < 0 || float32(s[len(s)-2]) > nearest+4) {
				t.Errorf("%s has the surfaces %v, and its truth ends at %v", entry.Name, s, nearest)
			}
		}
	}
}

func TestAFileThatOrdersItsViewsIsNotSwapped(t *testing.T) {
	sound := scenes(t)[0]
	frame := image.NewRGBA(image.Rect(0, 0, 2*sound.Left.Width, sound.Left.Height))
	draw.Draw(frame, frame.Rect, sound.Left, image.Point{}, draw.Src)
	draw.Draw(frame, frame.Rect.Add(image.Pt(sound.Left.Width, 0)), moved(sound.Right, 0, 100, 0), image.Point{}, draw.Src)
	var file bytes.Buffer
	if err := jpeg.Encode(&file, frame, nil); err != nil {
		t.Fatal(err)
	}
	const leftFirst = "\xff\xd8\xff\xe3\x00\x12_JPSJPS_\x00\x04\x00\x04\x02\x01\x00\x00"
	pair, err := dataset.DecodeFrame(strings.NewReader(leftFirst+file.String()[2:]), "photo.jps")
	if err != nil {
		t.Fatal(err)
	}
	prepare(t, dataset.Capture{}, pair)
	wantRefused(t, dataset.Capture{}, &dataset.Pair{Left: pair.Left, Right: pair.Right}, "swapped")
}

func TestACalibrationWithAnotherLensModelIsRefused(t *testing.T) {
	entry := openReal(t, "euroc").Entries[0]
	raw, err := dataset.ReadPair(entry.Files[0], entry.Files[1])
	if err != nil {
		t.Fatal(err)
	}
	var files [2]string
	for i := range files {
		own, err := os.ReadFile(filepath.Join(filepath.Dir(entry.Files[i]), "..", "sensor.yaml"))
		files[i] = filepath.Join(t.TempDir(), "sensor.yaml")
		if err := errors.Join(err, os.WriteFile(files[i], bytes.ReplaceAll(own, []byte("radial-tangential"), []byte("equidistant")), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	wantRefused(t, dataset.Capture{Settings: camera.Settings{Calibration: files[0], CalibrationRight: files[1]}}, raw, "`lens`")
}
