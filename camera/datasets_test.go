package camera

import (
	"image"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const (
	middleburyText = "cam0=[800 0 1; 0 800 2; 0 0 1]\ncam1=[800 0 11; 0 800 2; 0 0 1]\ndoffs=10\nbaseline=125\nwidth=3\n"
	kittiText      = `P0: 800 0 1 0 0 800 2 0 0 0 1 0
P1: 800 0 1 -4e+02 0 800 2 0 0 0 1 0
P2: 800 0 1 50 0 800 2 0 0 0 1 0
P3: 800 0 1 -150 0 800 2 0 0 0 1 0
`
)

func rectifiedCameras(t *testing.T, text string, grey bool) (Calibration, error) {
	reader := Reader{Settings: Settings{Calibration: save(t, text)}}
	rig, err := reader.Rig("", image.Pt(3, 5), func() bool { return grey })
	if err != nil {
		return Calibration{}, err
	}
	return rig.Calibration, nil
}

func TestCalibrationsAsEditorsSaveThem(t *testing.T) {
	for _, c := range []struct {
		text string
		grey bool
		want Calibration
	}{
		{middleburyText, false, Calibration{800, 0.125, 1, 2, 10, 0}},
		{kittiText, true, Calibration{800, 0.5, 1, 2, 0, 0}},
		{kittiText, false, Calibration{800, 0.25, 1, 2, 0, 0}},
		{strings.Split(kittiText, "P2")[0], false, Calibration{800, 0.5, 1, 2, 0, 0}},
		{"calib_time: 01-Jan-2000 12:00:00\n" + strings.ReplaceAll(kittiText, "P", "P_rect_0"), false, Calibration{800, 0.25, 1, 2, 0, 0}},
	} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.text)
		for _, text := range []string{c.text, utf16, "\ufeff" + strings.ReplaceAll(c.text, "\n", " \r\n\r\n "), strings.ToUpper(c.text)} {
			if got, err := rectifiedCameras(t, text, c.grey); err != nil || got != c.want {
				t.Errorf("%q gives %+v (%v), want %+v", text, got, err, c.want)
			}
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for cause, text := range map[string]string{
		"not a calibration":      "focal: 3",
		"it lacks doffs":         strings.Replace(middleburyText, "doffs", "dofs", 1),
		`baseline has "12,5"`:    strings.Replace(middleburyText, "125", "12,5", 1),
		"images of width 4":      strings.Replace(middleburyText, "width=3", "width=4", 1),
		"two lines give doffs":   middleburyText + "DOFFS = 11\n",
		"limit":                  middleburyText + strings.Repeat("\n", 1<<20),
		"P1 has 11 numbers":      strings.Replace(kittiText, "-4e+02", "", 1),
		"baseline -0.5, and bot": strings.Replace(kittiText, "-4e+02", "400", 1),
	} {
		if _, err := rectifiedCameras(t, text, true); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}
