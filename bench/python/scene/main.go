// Command scene serves solve.py. It writes a scene's energy from the Middlebury MRF benchmark, with one weight for
// all edges, since PyMaxflow's alpha-expansion takes no others. With "cuts", it solves that energy with the C++ peer
// instead, and prints the seconds and the energy after each sweep as JSON.
//
//	go run ./bench/python/scene DIR SCENE {OUT.npz | cuts}
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/liftcrf/liftcrf/bench/internal/peer"
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/npz"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("give DIR SCENE {OUT.npz | cuts}")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, folder, scene, out string) error {
	energy, energyErr := stereo.NewClassical(scene)
	pair, pairErr := dataset.ReadPair(filepath.Join(folder, scene+"-imL.png"), filepath.Join(folder, scene+"-imR.png"))
	if err := errors.Join(energyErr, pairErr); err != nil {
		return err
	}
	m, err := energy.CRF(pair.Left, pair.Right)
	if err != nil {
		return err
	}
	least := slices.MinFunc(m.Edges, func(a, b crf.Edge) int { return cmp.Compare(a.Weight, b.Weight) }).Weight
	m.Edges = m.Grid.Edges(func(_, _ int) float32 { return least })
	if out != "cuts" {
		return npz.WriteFile(out, m)
	}
	dir, err := os.MkdirTemp("", "peer")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	driver, err := peer.Build(ctx, dir)
	if err != nil {
		return err
	}
	_, trace, err := driver.Solve(ctx, m)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(trace)
}
