// Package tfevents encodes scalars as TensorBoard reads them: Event messages in TFRecord framing.
package tfevents

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// Header returns the record that begins a file. Times are in seconds since 1970.
func Header(time float64) []byte {
	const fileVersion = 3
	return appendRecord(nil, appendField(newEvent(time), fileVersion, []byte("brain.Event:2")))
}

// AppendScalar appends the record of one point of the curve that tag names.
func AppendScalar(file []byte, time float64, step int, tag string, value float64) []byte {
	const eventStep, eventSummary, summaryValue, valueTag, valueSimple = 2, 5, 1, 1, 2
	point := protowire.AppendTag(appendField(nil, valueTag, []byte(tag)), valueSimple, protowire.Fixed32Type)
	point = protowire.AppendFixed32(point, math.Float32bits(float32(value)))
	event := protowire.AppendVarint(protowire.AppendTag(newEvent(time), eventStep, protowire.VarintType), uint64(step))
	return appendRecord(file, appendField(event, eventSummary, appendField(nil, summaryValue, point)))
}

func newEvent(time float64) []byte {
	const wallTime = 1
	return protowire.AppendFixed64(protowire.AppendTag(nil, wallTime, protowire.Fixed64Type), math.Float64bits(time))
}

func appendField(message []byte, field protowire.Number, content []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), content)
}

// appendRecord appends the length and then the content, each followed by its masked CRC-32C.
func appendRecord(file, content []byte) []byte {
	for _, part := range [][]byte{binary.LittleEndian.AppendUint64(nil, uint64(len(content))), content} {
		crc := crc32.Checksum(part, crc32.MakeTable(crc32.Castagnoli))
		file = binary.LittleEndian.AppendUint32(append(file, part...), (crc>>15|crc<<17)+0xa282ead8)
	}
	return file
}
