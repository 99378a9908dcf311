// Level is liftcrf with one more level, "blocks", in which each square of 2x2 pixels shares a label.
// It solves what the built-in level blocks2 does.
//
//	go run ./examples/level compare --schedule baseline --schedule blocks:6,ground:3
package main

import (
	"context"
	"os"

	"github.com/liftcrf/liftcrf/cli"
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/lift"
	"github.com/liftcrf/liftcrf/schedules"
)

// blocks is a schedules.Level: it wraps the run's base solver in a cheaper one.
func blocks(base crf.Solver) crf.Solver {
	return &lift.Solver{Base: base, Partition: func(m *crf.Model) crf.Partition { return m.Image().Blocks() }}
}

func main() {
	program := cli.Program{Levels: map[string]schedules.Level{"blocks": blocks}}
	os.Exit(program.Run(context.Background(), os.Args[1:]))
}
