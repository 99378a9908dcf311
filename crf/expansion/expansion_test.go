package expansion_test

import (
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/expansion"
	"github.com/liftcrf/liftcrf/crf/solvertest"
)

func TestContract(t *testing.T) {
	solvertest.Run(t, func() crf.Solver { return &expansion.Solver{} }, solvertest.Promise{Gap: 0.25})
}
