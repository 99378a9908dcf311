// Liftcrf trains a CNN and a CRF end to end for stereo, and evaluates and applies the result.
package main

import (
	"context"
	"os"

	"github.com/liftcrf/liftcrf/cli"
)

func main() {
	os.Exit(cli.Program{}.Run(context.Background(), os.Args[1:]))
}
