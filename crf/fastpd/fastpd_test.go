package fastpd_test

import (
	"testing"

	"github.com/liftcrf/liftcrf/crf"
	"github.com/liftcrf/liftcrf/crf/fastpd"
	"github.com/liftcrf/liftcrf/crf/solvertest"
)

func TestContract(t *testing.T) {
	solvertest.Run(t, func() crf.Solver { return &fastpd.Solver{} }, solvertest.Promise{Gap: 0.25})
}
