// Eval is "liftcrf eval", for use with go run.
package main

import (
	"context"
	"os"

	"github.com/liftcrf/liftcrf/cli"
)

func main() {
	os.Exit(cli.Program{}.Run(context.Background(), append([]string{"eval"}, os.Args[1:]...)))
}
