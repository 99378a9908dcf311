package labelwise

import "github.com/liftcrf/liftcrf/internal/isa"

func kernelsOf(set isa.Set) kernels {
	switch set {
	case isa.AVX512:
		return kernels{
			gatherAVX512, sendAVX512, relaxRowAVX512, chooseAVX512, finiteAVX512, argminAVX512, sumRowsAVX512, scoreAVX512,
			sparseKernels{passByProfileAVX512, decodeByProfileAVX512}, sparseKernels{passByTableAVX512, decodeByTableAVX512},
		}
	case isa.AVX2:
		return kernels{
			gatherAVX2, sendAVX2, relaxRowAVX2, chooseAVX2, finiteAVX2, argminAVX2, sumRowsAVX2, scoreAVX2,
			sparseKernels{passByProfileAVX2, decodeByProfileAVX2}, sparseKernels{passByTableAVX2, decodeByTableAVX2},
		}
	}
	return twins
}
