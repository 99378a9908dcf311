package crfkernel

import "github.com/liftcrf/liftcrf/internal/isa"

func kernelsOf(set isa.Set) kernels {
	switch set {
	case isa.AVX512:
		return kernels{visitDenseAVX512, visitCompactAVX512, visitListsAVX512, magnitudeAVX512, argminAVX512, sumRowsAVX512, scoreAVX512, keepAVX512}
	case isa.AVX2:
		return kernels{visitDenseAVX2, visitCompactAVX2, visitListsAVX2, magnitudeAVX2, argminAVX2, sumRowsAVX2, scoreAVX2, keepAVX2}
	}
	return twins
}
