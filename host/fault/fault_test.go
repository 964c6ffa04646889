package fault_test

import (
	"errors"
	"io"
	"testing"

	"taskhost/host/fault"
)

func TestCatch(t *testing.T) {
	if err := fault.Catch(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("an ordinary error became %v", err)
	}
	var failure error
	fault.Contain(func() { panic("boom") }, func(err error) { failure = err })()
	if p, ok := errors.AsType[*fault.Panic](failure); !ok || p.Value != "boom" {
		t.Errorf("a panic became %v", failure)
	}
}
