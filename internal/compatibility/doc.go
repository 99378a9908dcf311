// Package compatibility holds only tests. They check that what earlier releases stored still opens whole: models give
// the same maps, runs resume to the same weights, and comparisons are reused. testdata/README.md says how each file was made.
package compatibility
