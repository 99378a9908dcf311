package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/flow"
	"github.com/liftcrf/liftcrf/ibyl"
	"github.com/liftcrf/liftcrf/ibyl/scenes"
	"github.com/liftcrf/liftcrf/ibyl/sweep"
	"github.com/liftcrf/liftcrf/stereo"
)

// A scene is a folder under middlebury, and the way to make a CRF of it.
type scene struct {
	folder string
	pose   func(folder string) (*crf.Model, error)
}

// The first scene of each case is the one to fit on.
var classical = map[string][]scene{
	"middlebury": {
		{"stereo/2005/Art", thirdSize}, {"stereo/2005/Dolls", thirdSize},
		{"stereo/2006/Aloe", thirdSize}, {"stereo/2006/Baby1", thirdSize}, {"stereo/2006/Cloth3", thirdSize},
	},
	"flow": {
		{"flow/eval-data/Army", func(folder string) (*crf.Model, error) { return frames(folder, flow.Square(5)) }}, // it has no truth
		{"flow/other-data/RubberWhale", coveredFrames}, {"flow/other-data/Dimetrodon", coveredFrames}, {"flow/other-data/Venus", coveredFrames},
	},
}

func thirdSize(folder string) (*crf.Model, error) {
	energy, energyErr := stereo.NewClassical("middlebury")
	pair, pairErr := dataset.ReadPair(filepath.Join(folder, "view1.png"), filepath.Join(folder, "view5.png"))
	if err := errors.Join(energyErr, pairErr); err != nil {
		return nil, err
	}
	return energy.CRF(pair.Left, pair.Right)
}

func frames(folder string, window flow.Window) (*crf.Model, error) {
	pair, err := dataset.ReadPair(filepath.Join(folder, "frame10.png"), filepath.Join(folder, "frame11.png"))
	if err != nil {
		return nil, err
	}
	return flow.CRF(pair.Left, pair.Right, window)
}

// coveredFrames takes the smallest window that covers the truth.
func coveredFrames(folder string) (*crf.Model, error) {
	truth, err := flow.ReadFile(filepath.Join(folder, "../../other-gt-flow", filepath.Base(folder), "flow10.flo"))
	if err != nil {
		return nil, err
	}
	window, err := flow.Covering(truth)
	if err != nil {
		return nil, err
	}
	return frames(folder, window)
}

func sweepClassical(ctx context.Context, name string) error {
	var list []scenes.Scene
	for _, s := range classical[name] {
		list = append(list, scenes.Scene{Name: filepath.Base(s.folder), Read: func(context.Context) (*crf.Model, error) {
			return s.pose(filepath.Join(*data, "middlebury", s.folder))
		}})
	}
	if list == nil {
		return errors.New("there is no such case")
	}
	result, err := sweep.Run(ctx, list, sweep.Settings{
		Fitting: scenes.Fitting{Solver: "fastpd", Options: ibyl.Options{PosterFeatures: *poster}, Lambdas: []float64{0.01, 0.1, 1, 10}},
		Fit:     1, Rounds: cmp.Or(*rounds, 1), Keep: []int{8}, OneSolver: *oneSolver,
		Out: filepath.Join(*out, "ibyl-"+name),
	})
	if err != nil {
		return err
	}
	fmt.Println(result)
	return nil
}
