package main

import (
	"context"
	"fmt"
	"iter"
	"log"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/liftcrf/liftcrf/nn"
	"github.com/liftcrf/liftcrf/trainer"
)

// A contender does its work once for each call, and returns the seconds that count.
type contender struct {
	name string
	run  func() float64
}

// turn returns the time of a run in a steady stream of them, unless one run is long. For the first 200 ms
// the last contender's OpenMP threads still spin, and the system may keep threads that have just woken on one core.
func (c contender) turn() float64 {
	const leadIn, long = 0.4, 2.0
	var seconds, elapsed float64
	for settled := false; !settled && elapsed < long; {
		settled = elapsed >= leadIn
		elapsed += timed(func() { seconds = c.run() })
	}
	return seconds
}

// race prints each contender's median time, and the median over the rounds of its ratio to each of ours.
func race(ours, theirs []contender) {
	all := slices.Concat(ours, theirs)
	seconds := make([][]float64, len(all))
	for round := range 1 + *rounds {
		for i, c := range all {
			if s := c.turn(); round > 0 { // the first allocates and compiles
				seconds[i] = append(seconds[i], s)
			}
		}
		log.Printf("round %d of %d done", round, *rounds)
	}
	fmt.Printf("%-32s %9s", "", "ms")
	for _, c := range ours {
		fmt.Printf("  ÷ %s", c.name)
	}
	for i, c := range all {
		fmt.Printf("\n%-32s %9.1f", c.name, 1e3*median(seconds[i]))
		for j, base := range ours {
			ratios := slices.Clone(seconds[i])
			for round := range ratios {
				ratios[round] /= seconds[j][round]
			}
			fmt.Printf("%*.2f", len(base.name)+4, median(ratios))
		}
	}
	fmt.Println()
}

func median(x []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(x)), nil)
}

func timed(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

// network returns a copy of the bench's.
func (b *bench) network(a nn.Arithmetic) *nn.Network {
	n := must(nn.NewNetwork(b.model.Network.Design(), 0))
	check(n.SetWeights(b.model.Network.Weights()))
	check(n.SetArithmetic(a))
	return n
}

// A fixedTask gives the trainer the same samples in every epoch.
type fixedTask struct {
	network *nn.Network
	samples []*trainer.Sample
}

func (t fixedTask) Network() *nn.Network                               { return t.network }
func (t fixedTask) Items() int                                         { return len(t.samples) }
func (t fixedTask) Sample(item int, _ uint64) (*trainer.Sample, error) { return t.samples[item], nil }
func (t fixedTask) Validate(context.Context) (*trainer.Score, error)   { return nil, nil }

// training returns the real trainer as a contender: each turn is an epoch at one level, and counts as its mean step.
func (b *bench) training(name string, a nn.Arithmetic, level, solver string, iterations int) contender {
	c := b.config.Config
	c.PretrainEpochs, c.SamplesPerItem, c.Solver, c.Iterations = 0, 1, solver, iterations
	c.Rate = 1e-20 // so that every turn has the same work
	check(c.Schedule.UnmarshalText([]byte(level + ":1000")))
	t := must(trainer.New(fixedTask{b.network(a), b.samples}, c))
	epoch, _ := iter.Pull(func(yield func(trainer.Progress) bool) {
		check(t.Run(b.ctx, func(p trainer.Progress) error {
			if p.Finished != nil && p.Finished.Steps > 0 {
				yield(p)
			}
			return nil
		}))
	})
	return contender{name, func() float64 { return timed(func() { epoch() }) / float64(len(b.samples)) }}
}
