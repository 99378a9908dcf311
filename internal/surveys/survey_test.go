package surveys_test

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/internal/surveys"
)

func entryWithTruth(name string, truth ...float32) *dataset.Entry {
	return &dataset.Entry{Name: name, Read: func() (*dataset.Pair, error) {
		blank := &dataset.Image{Width: len(truth), Height: 1, Channels: 1, Pix: make([]uint8, len(truth))}
		return &dataset.Pair{Name: name, Left: blank, Right: blank, Truth: &disparity.Map{Width: len(truth), Height: 1, Pix: truth}}, nil
	}}
}

func TestSurvey(t *testing.T) {
	hole, damaged := float32(math.NaN()), errors.New("c.png is damaged")
	set := &dataset.Set{Warnings: []string{"a stray"}, Entries: []*dataset.Entry{
		entryWithTruth("a", hole),
		entryWithTruth("b", 15, 15.5, hole, hole),
		{Name: "c", Read: func() (*dataset.Pair, error) { return nil, damaged }},
		entryWithTruth("d", 3, 40, hole, hole),
		entryWithTruth("e", hole),
	}}
	s, err := surveys.Take(t.Context(), set, nil)
	if !errors.Is(err, damaged) || len(s.Errors) != 1 || len(s.Pairs) != 4 {
		t.Fatalf("got %+v, %v", s, err)
	}
	if s.Least != 3 || s.Greatest != 40 || s.Labelled != 4 || s.Pixels != 10 || s.Beyond(16) != 50 || s.Beyond(17) != 25 || s.Beyond(41) != 0 {
		t.Errorf("got %+v", s)
	}
	if len(s.Warnings) != 2 || s.Warnings[0] != "a stray" || !strings.HasPrefix(s.Warnings[1], "a, e: there is no truth") {
		t.Errorf("got the warnings %q", s.Warnings)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := surveys.Take(ctx, set, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled survey gave %v", err)
	}
}

func TestASurveyBlamesNeitherAbsentNorNegativeTruth(t *testing.T) {
	s, err := surveys.Take(t.Context(), &dataset.Set{Entries: []*dataset.Entry{entryWithTruth("a", float32(math.NaN()))}}, nil)
	if err != nil || len(s.Warnings) > 0 {
		t.Errorf("a set without truth gives %q, %v", s.Warnings, err)
	}
	s, err = surveys.Take(t.Context(), &dataset.Set{Entries: []*dataset.Entry{entryWithTruth("a", -1, -999, 3, 20)}}, nil)
	if err != nil || s.Beyond(16) != 25 {
		t.Errorf("%v%% is beyond the labels, %v", s.Beyond(16), err)
	}
}

func scaled(m *disparity.Map, factor float32) *disparity.Map {
	result := disparity.New(m.Width, m.Height)
	for i, d := range m.Pix {
		result.Pix[i] = factor * d
	}
	return result
}
