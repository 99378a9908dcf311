package camera

// This file reads the calibrations that cameras come with: a ZED's, a RealSense's and an OAK's.

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"
)

// A mode is one of the sizes of image that a file has values for.
type mode struct {
	name string
	size image.Point
}

// pick returns the mode whose images, resized by scale, have a size.
func (e *entries) pick(modes []mode, size image.Point, scale float64) mode {
	var sizes []string
	for _, m := range modes {
		if math.Abs(float64(m.size.X)*scale-float64(size.X)) <= 1 && math.Abs(float64(m.size.Y)*scale-float64(size.Y)) <= 1 {
			return m
		}
		sizes = append(sizes, fmt.Sprintf("%dx%d", m.size.X, m.size.Y))
	}
	e.fail("it is for images of the sizes [%s], and these are %dx%d; give `calibration_scale = S` if they were resized", strings.Join(sizes, ", "), size.X, size.Y)
	return mode{}
}

// zedModes returns those that a ZED's file has sections for.
func (e *entries) zedModes() []mode {
	all := []mode{
		{"4K", image.Pt(3840, 2160)}, {"QHDPLUS", image.Pt(3200, 1800)}, {"2K", image.Pt(2208, 1242)}, {"FHD1200", image.Pt(1920, 1200)},
		{"FHD", image.Pt(1920, 1080)}, {"HD", image.Pt(1280, 720)}, {"SVGA", image.Pt(960, 600)}, {"VGA", image.Pt(672, 376)},
	}
	return slices.DeleteFunc(all, func(m mode) bool { return !e.has("LEFT_CAM_" + m.name + ".fx") })
}

func (e *entries) zed(size image.Point, scale float64) stated {
	m := e.pick(e.zedModes(), size, scale)
	stereo := func(name string) string { return e.first("STEREO."+name+"_"+m.name, "STEREO."+name) }
	turn := vector{e.number(stereo("RX")), e.number(stereo("CV")), e.number(stereo("RZ"))}
	shift := vector{-e.number("STEREO.Baseline"), e.optional(stereo("TY")), e.optional(stereo("TZ"))}
	return stated{
		lenses: []lens{e.zedLens("LEFT", m), e.zedLens("RIGHT", m)}, leftToRight: &pose{rodrigues(turn), shift},
		sizes: [2]image.Point{m.size}, unit: "mm",
	}
}

// zedLens prefers the fuller model of distortion that newer files have for all modes. k1 to k4 alone are a fisheye's.
func (e *entries) zedLens(side string, m mode) lens {
	section := side + "_CAM_" + m.name + "."
	l := e.namedLens(section)
	if fuller := side + "_DISTO."; e.optional(fuller+"k1") != 0 {
		section = fuller
	}
	e.coefficients(&l, section, "k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
	if d := l.distortion; d[5] != 0 && [4]float64{d[2], d[3], d[6], d[7]} == [4]float64{} {
		l.equidistant = true
		l.distortion = [14]float64{d[0], d[1], d[4], d[5]}
	}
	return l
}

// realSense reads the calibration that the RealSense Viewer exports. The camera rectifies its infrared images itself.
func (e *entries) realSense(size image.Point, scale float64) stated {
	var modes []mode
	for k := 0; e.has(fmt.Sprint("rectified.", k, ".fx")); k++ {
		name := fmt.Sprint("rectified.", k, ".")
		if m := (mode{name, point(e.number(name+"width"), e.number(name+"height"))}); m.size.X > 0 && e.number(name+"fx") > 0 {
			modes = append(modes, m)
		}
	}
	m := e.pick(modes, size, scale)
	return stated{
		rectified: Calibration{
			Focal: e.number(m.name + "fx"), FocalY: e.number(m.name + "fy"), Baseline: math.Abs(e.number("baseline")),
			CentreX: e.number(m.name + "ppx"), CentreY: e.number(m.name + "ppy"),
		},
		sizes: [2]image.Point{m.size}, unit: "mm",
	}
}

// oak reads the JSON of DepthAI's CalibrationHandler, which has each camera under the number of its socket.
func (e *entries) oak() stated {
	s := stated{unit: "cm"}
	var toLast [2]pose
	var last [2]string
	for k, side := range []string{"left", "right"} {
		socket := e.text("stereoRectificationData." + side + "CameraSocket")
		camera := "cameraData." + socket + "."
		if socket == "-1" || !e.has(camera+"intrinsicMatrix") {
			e.fail("it names no %s camera; calibrate the OAK's stereo pair", side)
		}
		kind := e.text(camera + "cameraType")
		model := cmp.Or(map[string]string{"": "rational", "0": "rational", "1": "equidistant"}[kind], "cameraType "+kind)
		s.lenses = append(s.lenses, e.distorted(e.matrix(camera+"intrinsicMatrix"), camera+"distortionCoeff", model))
		s.sizes[k] = point(e.number(camera+"width"), e.number(camera+"height"))
		toLast[k], last[k] = e.oakChain(socket)
	}
	if last[0] != last[1] {
		e.fail("no extrinsics lead from its left camera to its right one; calibrate the OAK's stereo pair")
	}
	s.leftToRight = new(toLast[1].inverse().after(toLast[0]))
	return s
}

// oakChain follows the poses from one camera to the next, and returns the whole pose and the last camera's socket.
func (e *entries) oakChain(socket string) (pose, string) {
	const sockets = 10 // a loop must end too
	chain := pose{rotation: identity}
	for range sockets {
		link := "cameraData." + socket + ".extrinsics."
		next := e.text(link + "toCameraSocket")
		if next == "" || next == "-1" {
			break
		}
		shift := vector{e.number(link + "translation.x"), e.number(link + "translation.y"), e.number(link + "translation.z")}
		chain, socket = pose{e.rotation(link + "rotationMatrix"), shift}.after(chain), next
	}
	return chain, socket
}
