package kernel

// A Product describes C = A·B, or C += A·B, for any matrices of one shape and layout.
//
//	A(i,k) = a[i*ARow+k*AColumn]    B(k,j) = b[k*BRow+j]    C(i,j) = c[i*CRow+j]
//
// Exchanging ARow and AColumn transposes A. All sizes are positive, and Columns is padded.
type Product struct {
	Rows, Columns, Depth      int
	ARow, AColumn, BRow, CRow int
	Add                       bool
}

// tileRows lists the heights of the tiles of C that the assembly keeps in registers.
// The tallest is one vector wide: at that width, six sums are too few to hide the latency of adding to them.
var tileRows = [...]int{12, 6, 4, 1}

// tiles holds a routine for each height, and for each width from one vector up. It computes count tiles, one below the other.
type tiles [len(tileRows)][]func(c, a, b *float32, cRow, aRow, aColumn, bRow, depth, count, add int)

// Multiply computes the product that p describes.
func Multiply(p *Product, c, a, b []float32) {
	if active == nil {
		multiplyGo(p, c, a, b)
		return
	}
	_ = a[(p.Rows-1)*p.ARow+(p.Depth-1)*p.AColumn]
	_ = b[(p.Depth-1)*p.BRow+p.Columns-1]
	_ = c[(p.Rows-1)*p.CRow+p.Columns-1]
	routines, add := &active.tiles, -1
	if p.Add {
		add = 1
	}
	for j := 0; j < p.Columns; {
		i, width := 0, min(active.vectors(p.Columns-j), len(routines[1]))
		counts := splitRows(p.Rows, width)
		for height, count := range &counts {
			if count > 0 {
				routines[height][width-1](&c[i*p.CRow+j], &a[i*p.ARow], &b[j],
					p.CRow*floatBytes, p.ARow*floatBytes, p.AColumn*floatBytes, p.BRow*floatBytes, p.Depth, count, add)
				i += count * tileRows[height]
			}
		}
		j += width * active.lanes
	}
}

// splitRows says how many tiles of each height cover the rows, with as few of the slow single rows as it can.
func splitRows(rows, width int) [len(tileRows)]int {
	sixes, rest := rows/6, rows%6
	if sixes > 0 && (rest == 2 || rest == 3) {
		sixes, rest = sixes-1, rest+6
	}
	if width == 1 {
		return [...]int{sixes / 2, sixes % 2, rest / 4, rest % 4}
	}
	return [...]int{0, sixes, rest / 4, rest % 4}
}

func multiplyGo(p *Product, c, a, b []float32) {
	for i := range p.Rows {
		row := c[i*p.CRow:][:p.Columns]
		if !p.Add {
			clear(row)
		}
		for k := range p.Depth {
			addScaled(row, a[i*p.ARow+k*p.AColumn], b[k*p.BRow:])
		}
	}
}

func addScaled(dst []float32, factor float32, src []float32) {
	for i, v := range src[:len(dst)] {
		dst[i] += factor * v
	}
}

const maxLanes = 16

// identity is that matrix, and exchange the same with its rows in reverse order.
var identity, exchange = func() (m, reversed []float32) {
	m, reversed = make([]float32, maxLanes*maxLanes), make([]float32, maxLanes*maxLanes)
	for i := range maxLanes {
		m[i*maxLanes+i], reversed[(maxLanes-1-i)*maxLanes+i] = 1, 1
	}
	return m, reversed
}()

// Gather copies a matrix of finite numbers to one whose rows are dstRow apart, and pads those with zeros:
//
//	dst[i*dstRow+j] = src[i*rowStep+j*columnStep]    for i < rows and j < columns
//
// With a negative columnStep, src starts with the last column.
// It multiplies by the identity, which transposes faster than a scalar loop does.
func Gather(dst []float32, dstRow int, src []float32, rows, rowStep, columns, columnStep int) {
	lanes := Pad(1)
	for j := 0; j < columns; j += lanes {
		p := Product{Rows: rows, Columns: lanes, Depth: min(lanes, columns-j), ARow: rowStep, AColumn: max(columnStep, -columnStep), BRow: maxLanes, CRow: dstRow}
		if columnStep < 0 {
			Multiply(&p, dst[j:], src[(columns-j-p.Depth)*p.AColumn:], exchange[(maxLanes-p.Depth)*maxLanes:])
		} else {
			Multiply(&p, dst[j:], src[j*columnStep:], identity)
		}
	}
}
