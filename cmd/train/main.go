// Train is "liftcrf train", for use with go run.
package main

import (
	"context"
	"os"

	"github.com/liftcrf/liftcrf/cli"
)

func main() {
	os.Exit(cli.Program{}.Run(context.Background(), append([]string{"train"}, os.Args[1:]...)))
}
