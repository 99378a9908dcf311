// Package compatibility holds only tests. They check that the commands still give what release 8e6459a gave, and still
// open what it stored. scripts/apidiff checks the exported names.
//
// That release's program wrote everything under testdata, on the built-in scenes with AVX-512 kernels.
// testdata/README.md gives the commands.
package compatibility
