package kernel

// The kernels of this file move numbers, or any other 32 bits. Their sizes may be any.

// Transpose sets dst[j*dstRow+i] = src[i*srcRow+j], for i < rows and j < columns.
func Transpose(dst []float32, dstRow int, src []float32, srcRow, rows, columns int) {
	_, _ = dst[(columns-1)*dstRow+rows-1], src[(rows-1)*srcRow+columns-1]
	s := fitting(min(rows, columns))
	if s == nil {
		transposeGo(dst, dstRow, src, srcRow, rows, columns)
		return
	}
	for i := 0; i < rows; i += s.lanes {
		i := min(i, rows-s.lanes)
		s.cover(columns, func(j, squares int) {
			s.transpose(&dst[j*dstRow+i], &src[i*srcRow+j], dstRow*floatBytes, srcRow*floatBytes, squares)
		})
	}
}

// transposeGo runs along the longer side.
func transposeGo(dst []float32, dstRow int, src []float32, srcRow, rows, columns int) {
	if columns == 3 && srcRow == 3 { // a colour image
		red, green, blue := dst[:rows], dst[dstRow:][:rows], dst[2*dstRow:][:rows]
		for i := range red {
			pixel := (*[3]float32)(src[3*i : 3*i+3])
			red[i], green[i], blue[i] = pixel[0], pixel[1], pixel[2]
		}
		return
	}
	for i := 0; i < rows && rows <= columns; i++ {
		for j, v := range src[i*srcRow:][:columns] {
			dst[j*dstRow+i] = v
		}
	}
	for j := 0; j < columns && rows > columns; j++ {
		row := dst[j*dstRow:][:rows]
		for i := range row {
			row[i] = src[i*srcRow+j]
		}
	}
}

// CopyRows sets dst[i*dstRow+j] = src[i*srcRow+j], for i < rows and j < columns. They must not overlap.
func CopyRows(dst []float32, dstRow int, src []float32, srcRow, rows, columns int) {
	s := fitting(columns)
	if s == nil || rows < 2 {
		for i := range rows {
			copy(dst[i*dstRow:][:columns], src[i*srcRow:])
		}
		return
	}
	_, _ = dst[(rows-1)*dstRow+columns-1], src[(rows-1)*srcRow+columns-1]
	s.cover(columns, func(j, vectors int) {
		s.combine[First](&dst[j], &src[j], &src[j], dstRow*floatBytes, srcRow*floatBytes, srcRow*floatBytes, rows, vectors)
	})
}

// Zip sets both[2*i], both[2*i+1] = even[i], odd[i].
func Zip(both, even, odd []float32) {
	both, odd = both[:2*len(even)], odd[:len(even)]
	whole := inVectors(len(even), func(s *set, from, vectors int) { s.zip(&both[2*from], &even[from], &odd[from], vectors) })
	for i := whole; i < len(even); i++ {
		both[2*i], both[2*i+1] = even[i], odd[i]
	}
}

// Unzip undoes Zip.
func Unzip(even, odd, both []float32) {
	both, odd = both[:2*len(even)], odd[:len(even)]
	whole := inVectors(len(even), func(s *set, from, vectors int) { s.unzip(&even[from], &odd[from], &both[2*from], vectors) })
	for i := whole; i < len(even); i++ {
		even[i], odd[i] = both[2*i], both[2*i+1]
	}
}

// fitting returns the widest set whose vectors are no longer than n, or nil.
func fitting(n int) *set {
	s := active
	for s != nil && s.lanes > n {
		s = s.narrower
	}
	return s
}

// cover calls do for runs of vectors that cover n numbers. The last vector may overlap the one before.
func (s *set) cover(n int, do func(from, vectors int)) {
	do(0, s.vectors(n))
	if n&(s.lanes-1) != 0 {
		do(n-s.lanes, 1)
	}
}
