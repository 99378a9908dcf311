// Command solvers races our solvers against alpha-expansion in C++, which it builds first.
//
//	go run ./bench/solvers -middlebury DIR tsukuba venus teddy
//	go run ./bench/solvers -model FILE -left FILE -right FILE potts contrast growth
//
// Each scene prints a table in Markdown and draws energy against time in OUT/SCENE.png.
//
//	tsukuba, venus, teddy  the Middlebury MRF benchmark's energies; DIR holds tsukuba-imL.png and so on
//	potts                  the pair with the model's unaries and the LIFT paper's Potts term
//	contrast               the same with the model's own pairwise term
//	growth                 time and memory on potts, against the mean of its ten tenths (no plot)
//	cliques                expansion on a made-up segmentation, with 1,000 cliques and without (no plot)
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/liftcrf/liftcrf/bench/internal/peer"
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/dataset"
	"github.com/liftcrf/liftcrf/stereo"
	_ "github.com/liftcrf/liftcrf/stereo/pretrained" // registers the built-in models
)

var (
	middlebury = flag.String("middlebury", ".", "the `folder` of the Middlebury MRF benchmark's images")
	modelFile  = flag.String("model", "", "a `model`: a file, or a name such as synthetic")
	left       = flag.String("left", "", "the left `image` of a pair that the model was not trained on")
	right      = flag.String("right", "", "its right `image`")
	only       = flag.String("only", "", "run only these `contenders`, such as c++,trws (default: all)")
	runs       = flag.Int("runs", 3, "take the median of this many interleaved runs")
	iterations = flag.Int("iterations", 0, "the most iterations of TRW-S (default: until it converges)")
	out        = flag.String("out", ".", "the `folder` for the plots")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(context.Background(), flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, scenes []string) error {
	if len(scenes) == 0 || *runs < 1 {
		return errors.New("give a positive -runs and some scenes: tsukuba, venus, teddy, potts, contrast, growth or cliques")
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
	field := slices.DeleteFunc(contenders(driver, *iterations), func(c contender) bool {
		return *only != "" && !slices.Contains(strings.Split(*only, ","), c.name)
	})
	if len(field) == 0 {
		return fmt.Errorf("there is no contender %q: choose from the first column of a table", *only)
	}
	for _, scene := range scenes {
		if err := measure(ctx, scene, field); err != nil {
			return fmt.Errorf("%s: %w", scene, err)
		}
	}
	return nil
}

func measure(ctx context.Context, scene string, field []contender) error {
	if scene == "cliques" {
		return printCliques(ctx)
	}
	learnt := slices.Contains([]string{"potts", "contrast", "growth"}, scene)
	load := classicalCRF
	if learnt {
		load = learntCRF
	}
	m, err := load(ctx, scene)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s: %dx%d, %d labels\n\n", scene, m.Grid.Width, m.Grid.Height, m.Labels())
	if scene == "growth" {
		return printGrowth(ctx, m, field)
	}
	outcomes, err := race(ctx, m, field, *runs)
	if err != nil {
		return err
	}
	r := newReport(m, outcomes, learnt)
	r.print()
	return r.draw(scene, filepath.Join(*out, scene+".png"))
}

func classicalCRF(_ context.Context, scene string) (*crf.Model, error) {
	energy, err := stereo.NewClassical(scene)
	if err != nil {
		return nil, err
	}
	pair, err := dataset.ReadPair(filepath.Join(*middlebury, scene+"-imL.png"), filepath.Join(*middlebury, scene+"-imR.png"))
	if err != nil {
		return nil, err
	}
	return energy.CRF(pair.Left, pair.Right)
}

func learntCRF(ctx context.Context, scene string) (*crf.Model, error) {
	if *modelFile == "" || *left == "" || *right == "" {
		return nil, errors.New("give -model, -left and -right")
	}
	model, modelErr := stereo.Open(*modelFile)
	pair, pairErr := dataset.ReadPair(*left, *right)
	if err := errors.Join(modelErr, pairErr); err != nil {
		return nil, err
	}
	if scene != "contrast" {
		model.Pairwise = stereo.Pairwise{Weight: 0.2, Truncation: 1}
	}
	return model.CRF(ctx, pair)
}
