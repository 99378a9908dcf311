package camera

import (
	"fmt"
	"image"
	"math"
	"slices"
	"strings"
)

// A zedMode is a size of image, for which a ZED's file has a section for each camera.
type zedMode struct {
	name string
	size image.Point
}

var zedModes = []zedMode{
	{"4K", image.Pt(3840, 2160)}, {"QHDPLUS", image.Pt(3200, 1800)}, {"2K", image.Pt(2208, 1242)}, {"FHD1200", image.Pt(1920, 1200)},
	{"FHD", image.Pt(1920, 1080)}, {"HD", image.Pt(1280, 720)}, {"SVGA", image.Pt(960, 600)}, {"VGA", image.Pt(672, 376)},
}

func (e *entries) hasMode(m zedMode) bool { return e.has("LEFT_CAM_" + m.name + ".fx") }

// zed reads the mode whose images, resized by scale, have a size.
func (e *entries) zed(size image.Point, scale float64) stated {
	k := slices.IndexFunc(zedModes, func(m zedMode) bool {
		return e.hasMode(m) && math.Abs(float64(m.size.X)*scale-float64(size.X)) <= 1 && math.Abs(float64(m.size.Y)*scale-float64(size.Y)) <= 1
	})
	if k < 0 {
		var sizes []string
		for _, m := range zedModes {
			if e.hasMode(m) {
				sizes = append(sizes, fmt.Sprintf("%dx%d", m.size.X, m.size.Y))
			}
		}
		e.fail("it is for images of the sizes [%s], and these are %dx%d; give `calibration_scale = S` if they were resized", strings.Join(sizes, ", "), size.X, size.Y)
		return stated{}
	}
	mode := zedModes[k]
	stereo := func(name string) float64 { return e.optional(e.first("STEREO."+name+"_"+mode.name, "STEREO."+name)) }
	return stated{
		lenses: []lens{e.zedLens("LEFT", mode), e.zedLens("RIGHT", mode)}, size: mode.size, unit: "mm",
		leftToRight: &pose{rodrigues(vector{stereo("RX"), stereo("CV"), stereo("RZ")}), vector{-e.number("STEREO.Baseline"), stereo("TY"), stereo("TZ")}},
	}
}

// zedLens prefers the fuller model of distortion that newer files have for all modes. k1 to k4 alone are a fisheye's.
func (e *entries) zedLens(side string, mode zedMode) lens {
	section := side + "_CAM_" + mode.name + "."
	l := lens{fx: e.number(section + "fx"), fy: e.number(section + "fy"), cx: e.number(section + "cx"), cy: e.number(section + "cy")}
	if fuller := side + "_DISTO."; e.optional(fuller+"k1") != 0 {
		section = fuller
	}
	names := []string{"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"}
	if l.equidistant = e.optional(section+"k4") != 0 && !e.has(section+"k5") && e.optional(section+"p1") == 0; l.equidistant {
		names = []string{"k1", "k2", "k3", "k4"}
	}
	for k, name := range names {
		l.distortion[k] = e.optional(section + name)
	}
	return l
}
