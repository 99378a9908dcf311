package main

// moves defines the kernels of the file move.go in package kernel.
func (f *file) moves() string {
	return f.assign("transpose", "(dst, src *float32, dstRow, srcRow, squares int)", (*routine).transpose) +
		f.assign("zip", "(both, even, odd *float32, vectors int)", (*routine).zip) +
		f.assign("unzip", "(even, odd, both *float32, vectors int)", (*routine).unzip)
}

// transpose moves along src's rows, a square at a time.
func (r *routine) transpose() {
	dst, src, dstRow, srcRow := r.arg("dst"), r.arg("src"), r.arg("dstRow"), r.arg("srcRow")
	r.repeat(r.arg("squares"), func() {
		rows, row := make([]vector, r.lanes), r.pointer(at(src, 0))
		for i := range rows {
			rows[i] = r.read(at(row, 0))
			r.advance(row, srcRow)
		}
		for distance := r.lanes / 2; distance > 0; distance /= 2 {
			for i := range rows {
				if i&distance == 0 {
					rows[i], rows[i+distance] = r.mixed(trade, distance, rows[i], rows[i+distance])
				}
			}
		}
		for _, v := range rows {
			r.store(at(dst, 0), v)
			r.advance(dst, dstRow)
		}
		r.step(src, r.bytes())
	})
}

func (r *routine) zip() {
	both, even, odd := r.arg("both"), r.arg("even"), r.arg("odd")
	r.along(func() {
		first, second := r.mixed(zip, 0, r.read(at(even, 0)), r.read(at(odd, 0)))
		r.store(at(both, 0), first)
		r.store(at(both, r.bytes()), second)
		r.step(both, 2*r.bytes())
	}, even, odd)
}

func (r *routine) unzip() {
	both, even, odd := r.arg("both"), r.arg("even"), r.arg("odd")
	r.along(func() {
		first, second := r.mixed(unzip, 0, r.read(at(both, 0)), r.read(at(both, r.bytes())))
		r.store(at(even, 0), first)
		r.store(at(odd, 0), second)
		r.step(both, 2*r.bytes())
	}, even, odd)
}
