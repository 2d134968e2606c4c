package txnlog

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"io"
	"slices"
	"testing"
)

// sample is a log of three records, one of them larger than a Reader's buffer. The
// driver's tests hold the format to real ZooKeeper's.
func sample() (log []byte, ends []int) {
	log = append([]byte(logMagic), make([]byte, HeaderSize-len(logMagic))...)
	for i, size := range []int{minPayload, 20_000, 50} {
		payload := bytes.Repeat([]byte{'p'}, size)
		binary.BigEndian.PutUint64(payload[zxidOffset:], uint64(i+1))
		log = binary.BigEndian.AppendUint64(log, uint64(adler32.Checksum(payload)))
		log = binary.BigEndian.AppendUint32(log, uint32(size))
		log = append(append(log, payload...), endMark)
		ends = append(ends, len(log))
	}
	return log, ends
}

func count(log []byte) (int, error) {
	records := NewReader(bytes.NewReader(log), 0)
	for n := 0; ; n++ {
		if _, err := records.Next(); err != nil {
			return n, err
		}
	}
}

func TestALogThatStopsAnywhereEndsAtItsLastWholeRecord(t *testing.T) {
	log, ends := sample()
	for cut := HeaderSize; cut <= len(log); cut++ {
		want, _ := slices.BinarySearch(ends, cut+1)
		for _, padding := range []int{0, 30_000} {
			if got, err := count(append(log[:cut:cut], make([]byte, padding)...)); got != want || !errors.Is(err, io.EOF) {
				t.Fatalf("cut at %d with %d zeros: got %d records and %v, want %d and the end", cut, padding, got, err, want)
			}
		}
	}
}

func TestNoFlippedBitPassesForARecord(t *testing.T) {
	log, ends := sample()
	for bit := HeaderSize * 8; bit < ends[0]*8; bit++ {
		flipped := slices.Clone(log)
		flipped[bit/8] ^= 1 << (bit % 8)
		if got, err := count(flipped); got != 0 {
			t.Errorf("bit %d: got %d records and %v, want none", bit, got, err)
		}
	}
}
