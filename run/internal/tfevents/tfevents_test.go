package tfevents

import (
	"encoding/hex"
	"testing"
)

func TestBytesAreThoseOfTensorBoardsOwnWriter(t *testing.T) {
	const want = "1800000000000000a37f4b2209000000c00b5ad6411a0d627261696e2e4576656e743a324ca9a464" +
		"1f00000000000000514b4418090000a0c00b5ad64110ac022a110a0f0a08626164332f637266150000a840395fe4f4"
	if got := hex.EncodeToString(AppendScalar(Header(1.5e9), 1.5e9+2.5, 300, "bad3/crf", 5.25)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
