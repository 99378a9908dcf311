package layout

import (
	"errors"
	"io"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/dataset/internal/tree"
	"github.com/liftcrf/liftcrf/dataset/kitti"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/imagefile"
	"github.com/liftcrf/liftcrf/internal/interpret"
)

const subfolders = tree.Folders + " with subfolders"

// builtIn is in order of preference. A file belongs to the first row that makes a pair of it.
var builtIn = slices.Concat(kitti.Stereo, []tree.Row{
	{
		Name: "Scene Flow", Scenes: true, Parts: []tree.Part{{Name: "occ"}}, Encoding: disparity.Encoding{Holes: "none"},
		Left: "{set}frames_{pass:(clean|final)pass(_webp)?}/{scene...}/left/{frame}", Right: "{set}frames_{pass}/{scene}/right/{frame}",
		Truth: []string{"{set}disparity/{scene}/left/{frame}"},
	},
	{
		Name: "FlyingThings3D subset", Scenes: true, Test: "val", Parts: []tree.Part{{Name: "occ"}}, Encoding: disparity.Encoding{FloatScale: -1, Holes: "none"},
		Left: "image_clean/left/{frame}", Right: "image_clean/right/{frame}", Truth: []string{"disparity/left/{frame}"},
	},
	{Name: tree.Folders, Left: "left/{name}", Right: "right/{name}", Truth: []string{"disparity/{name}"}, Depth: []string{"depth/{name}"}},
	{
		Name: tree.Folders, Left: "left/{a}left{gap:[-_ ]?}{b}", Right: "right/{a}right{gap}{b}",
		Truth: []string{"disparity/{a}left{gap}{b}", "disparity/{a}disparity{gap}{b}", "disparity/{a}disp{gap}{b}", "disparity/{a}{b}"},
		Depth: []string{"depth/{a}left{gap}{b}", "depth/{a}depth{gap}{b}", "depth/{a}{b}"},
	},
	{
		Name: "ETH3D", Family: "Middlebury", Scenes: true, Left: "two_view_{split:training|test}/{scene}/im0", Right: "two_view_{split}/{scene}/im1",
		Truth: []string{"two_view_{split}_gt/{scene}/disp0GT", "two_view_{split}/{scene}/disp0GT"},
		Parts: []tree.Part{{Name: "occ"}, {Name: "noc", Masks: []tree.Mask{{
			Files: []string{"two_view_{split}_gt/{scene}/mask0nocc", "two_view_{split}/{scene}/mask0nocc"}, Counts: white,
		}}}},
	},
	// A scene of 2001 has the views im0 to im8, so im2 comes before im0. The truth of Illum1/Exp1 lies two folders up.
	middlebury("im2", "im6", scaleOf2001, "", "disp2"),
	middlebury("view1", "view5", scaleOf2005, "", "disp1", "../../disp1"),
	middlebury("im0", "im1", scalesByName(map[string]float64{"map": 8}), "", "disp0GT", "disp0"),
	middlebury("imL", "imR", scalesByName(map[string]float64{"tsukuba": 16, "venus": 8, "teddy": 4, "cones": 4}), "info", "groundtruth", "truedispL"),
	middlebury("scene1.row3.col3", "scene1.row3.col4", func(string, int) float64 { return 16 }, "", "truedisp.row3.col3"),
	{
		Name: "Sintel", Scenes: true, Left: "{pass:clean|final}_left/{scene}/{frame}", Right: "{pass}_right/{scene}/{frame}",
		Truth: []string{"disparities/{scene}/{frame}"}, Decode: decodeSintel,
		Parts: []tree.Part{{Name: "occ"}, {Name: "noc", Masks: []tree.Mask{
			{Files: []string{"occlusions/{scene}/{frame}"}, Counts: black}, {Files: []string{"outofframe/{scene}/{frame}"}, Counts: black},
		}}},
	},
	drivingStereo("DrivingStereo", "{split:train|test}-%/{drive}/{frame}", 256),
	drivingStereo("DrivingStereo", "test-%/%-half-size/{drive}/{frame}", 256),
	drivingStereo("DrivingStereo", "%-half-size/{frame...}", 256),
	drivingStereo("DrivingStereo at full size", "test-%/%-full-size/{drive}/{frame}", 128),
	drivingStereo("DrivingStereo at full size", "%-full-size/{frame...}", 128),
}, kitti.Raw, []tree.Row{
	{
		Name: "EuRoC", Scenes: true, Gaps: true, Left: "cam0/data/{frame}", Right: "cam1/data/{frame}",
		Calibration: []string{"cam0/sensor", "cam1/sensor"},
	},
	{
		Name: "Cityscapes", Scenes: true, Test: "val", Decode: decodeCityscapes,
		Left: "leftImg8bit/{city...}/{frame}_leftImg8bit", Right: "rightImg8bit/{city}/{frame}_rightImg8bit",
		Truth: []string{"disparity/{city}/{frame}_disparity"},
	},
	{
		Name: "TartanAir", Scenes: true, Left: "image_left/{frame}_left", Right: "image_right/{frame}_right",
		Depth: []string{"depth_left/{frame}_left_depth"},
	},
	{
		Name: "Falling Things", Scenes: true, Left: "{frame}.left", Right: "{frame}.right",
		Depth: []string{"{frame}.left.depth"}, Encoding: disparity.Encoding{Scale: 10000, Holes: "65535"},
	},
	{
		Name: "InStereo2K", Family: "left and right files", Scenes: true, Left: "left", Right: "right",
		Truth: []string{"left_disp"}, NeedsTruth: true, Encoding: disparity.Encoding{Scale: 100},
	},
	{
		Name: "left and right files", Scenes: true, Left: "{a:|[^/]*[0-9][-_ ]?}left{b:[-_ ]?[0-9]*}", Right: "{a}right{b}",
		Truth: []string{"{a}disparity{b}", "{a}disp{b}"}, Depth: []string{"{a}depth{b}"},
	},
	{
		Name: subfolders, Joins: tree.Folders, Left: "left/{folder...}/{name}", Right: "right/{folder}/{name}",
		Truth: []string{"disparity/{folder}/{name}"}, Depth: []string{"depth/{folder}/{name}"},
	},
})

// frames are the rows for side-by-side frames, each of which is its own partner. Any image fits them.
var frames = []tree.Row{
	{Name: "side-by-side frames", Left: "frames/{name}", Right: "frames/{name}", Truth: []string{"disparity/{name}"}, Depth: []string{"depth/{name}"}},
	{Name: "side-by-side frames", Left: "{name}", Right: "{name}", Truth: []string{"disparity/{name}"}, Depth: []string{"depth/{name}"}},
}

func white(value uint16) bool { return value == math.MaxUint16 }
func black(value uint16) bool { return value == 0 }

// middlebury lets a scene's files start with its name, since the MRF benchmark keeps several scenes in one folder.
func middlebury(left, right string, scale func(string, int) float64, scaleFile string, truth ...string) tree.Row {
	files := func(stems ...string) (patterns []string) {
		for _, stem := range stems {
			folder, name := path.Split(stem)
			patterns = append(patterns, folder+"{scene}"+name)
		}
		return patterns
	}
	return tree.Row{
		Name: "Middlebury", Scenes: true, Left: "{scene:|[^/]*-}" + left, Right: "{scene}" + right,
		Truth: files(truth...), Scale: scale, ScaleFile: scaleFile,
		Parts: []tree.Part{
			{Name: "occ", Masks: []tree.Mask{{Files: files("all"), Counts: white, Optional: true}}},
			{Name: "noc", Masks: []tree.Mask{{Files: files("mask0nocc", "nonocc", "occl"), Counts: white}}},
			{Name: "disc", Masks: []tree.Mask{{Files: files("disc"), Counts: white}}},
		},
	}
}

// scaleOf2005 is 1, 2 or 3: full, half and third size all store the disparities of full size, 1240 to 1396 wide.
func scaleOf2005(_ string, width int) float64 { return max(1, float64(1400/width)) }

// scaleOf2001 is 8 in 2001, whose scenes are under 440 wide. In 2003 it is 4 at a width of 450, and 1 at 1800.
func scaleOf2001(_ string, width int) float64 {
	if width < 440 {
		return 8
	}
	return 1800 / float64(width)
}

func scalesByName(scales map[string]float64) func(string, int) float64 {
	return func(scene string, _ int) float64 { return scales[strings.ToLower(path.Base(scene))] }
}

// drivingStereo puts the kind of file in place of each % in a pattern.
func drivingStereo(name, pattern string, scale float64) tree.Row {
	of := func(kind string) string { return strings.ReplaceAll(pattern, "%", kind) }
	return tree.Row{
		Name: name, Scenes: true, Left: of("left-image"), Right: of("right-image"),
		Truth: []string{of("disparity-map")}, Encoding: disparity.Encoding{Scale: scale},
	}
}

// decodeCityscapes reads (value - 1) / 256, where 0 is unknown.
func decodeCityscapes(r io.Reader) (*disparity.Map, error) {
	m, _, err := interpret.Truth(r, ".png", disparity.Encoding{Scale: 256, Holes: "none"})
	if err != nil {
		return nil, err
	}
	for i := range m.Pix {
		m.Pix[i] -= 1.0 / 256
	}
	return m, nil
}

// decodeSintel reads 4·red + green/64 + blue/16384. Every pixel has truth, and 0 is a disparity.
func decodeSintel(r io.Reader) (*disparity.Map, error) {
	stored, err := imagefile.Decode(r)
	if err != nil {
		return nil, err
	}
	if stored.White != math.MaxUint8 {
		return nil, errors.New("this file has 16 bits a channel, and Sintel stores its truth in three colours of 8")
	}
	m := disparity.New(stored.Width, stored.Height)
	for i := range m.Pix {
		m.Pix[i] = float32(stored.Stored(i, 0)<<16|stored.Stored(i, 1)<<8|stored.Stored(i, 2)) / (1 << 14)
	}
	return m, nil
}
