package op

import "context"

// A Backend runs programs. Their inputs and results pass through their [Host] steps.
type Backend interface {
	// Load prepares to run a program on these parameters.
	Load(p *Program, parameters map[string][]float32) Executable
}

// An Executable is a program that a back end has loaded.
type Executable interface {
	// Run takes the steps, until one fails or ctx ends. If it needs new memory, it takes at least so many elements.
	Run(ctx context.Context, reserve int) error
}
