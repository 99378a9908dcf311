package trws_test

import (
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/solvertest"
	"github.com/liftcrf/liftcrf/crf/trws"
)

func TestContract(t *testing.T) {
	solvertest.Run(t, func() crf.Solver { return &trws.Solver{} }, solvertest.Promise{Gap: 0.05})
}
