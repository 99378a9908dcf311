package cli_test

import (
	"context"
	"fmt"
	"io"

	"github.com/liftcrf/liftcrf/cli"
	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/lift"
	"github.com/liftcrf/liftcrf/schedules"
)

func ExampleProgram() {
	blocks := func(base crf.Solver) crf.Solver { // each 2x2 block shares a label
		return &lift.Solver{Base: base, Partition: func(m *crf.Model) crf.Partition { return m.Grid.Blocks() }}
	}
	program := cli.Program{Levels: map[string]schedules.Level{"blocks": blocks}, Stdout: io.Discard}
	status := program.Run(context.Background(), []string{"eval", "--model", "../stereo/testdata/model-v1.safetensors", "--level", "blocks"})
	fmt.Println("exit status", status)
	// Output: exit status 0
}
