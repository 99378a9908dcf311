// Label gives pairs of streets model-labelled truth: a model's consensus, with the sky far.
// It writes the maps that the folder OUT lacks, and prints the list of pairs that train takes.
//
//	go run ./scripts/label MODEL DATA OUT
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"

	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/dataset/layout"
	"github.com/liftcrf/liftcrf/disparity"
	"github.com/liftcrf/liftcrf/stereo"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: label MODEL DATA OUT")
	}
	if err := labelAll(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func labelAll(modelFile, data, out string) error {
	model, err := stereo.Open(modelFile)
	if err != nil {
		return err
	}
	set, err := layout.Open(data, dataset.Options{Capture: dataset.Capture{Align: new(false)}})
	if err != nil {
		return err
	}
	predictor := stereo.NewPredictor(model)
	for _, entry := range set.Entries {
		file := filepath.Join(out, filepath.Base(entry.Files[0])+".png")
		if _, err := os.Stat(file); err != nil {
			if err := label(predictor, entry, file); err != nil {
				return err
			}
		}
		fmt.Printf("\"%s\" \"%s\" \"%s\"\n", entry.Files[0], entry.Files[1], file)
	}
	return nil
}

func label(predictor *stereo.Predictor, entry *dataset.Entry, file string) error {
	pair, err := entry.Read()
	if err != nil {
		return err
	}
	truth, err := predictor.Consensus(context.Background(), pair)
	if err != nil {
		return err
	}
	const far = 1.0 / 256 // the least that a PNG holds
	for i, look := range findSky(pair.Left, truth) {
		switch {
		case look == sky:
			truth.Pix[i] = far
		case look != solid && truth.Pix[i] < wall || truth.Pix[i] < far:
			truth.Pix[i] = float32(math.NaN())
		}
	}
	return disparity.WriteFile(file, truth)
}
