package event

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/oklog/ulid/v2"

	"taskhost/eventlog/json"
)

// MarshalJSON implements [json.Marshaler].
func (e Event) MarshalJSON() ([]byte, error) { return e.Append(make([]byte, 0, 256)) }

// Append appends the event as JSON. A delta takes no reflection and no allocation.
func (e Event) Append(dst []byte) ([]byte, error) {
	dst = appendID(append(dst, `{"task":`...), e.Task)
	dst = strconv.AppendInt(append(dst, `,"revision":`...), e.Revision, 10)
	if e.First != 0 {
		dst = strconv.AppendInt(append(dst, `,"first":`...), e.First, 10)
	}
	dst = appendID(append(dst, `,"receipt":`...), e.Receipt)
	dst = e.Time.AppendFormat(append(dst, `,"time":"`...), time.RFC3339Nano)
	dst = append(json.AppendString(append(dst, `","kind":`...), string(e.Data.Kind())), `,"data":`...)
	d := DeltaOf(e.Data)
	if d == nil {
		data, err := json.Marshal(e.Data)
		return append(append(dst, data...), '}'), err
	}
	dst = append(dst, '{')
	if d.Call != "" {
		dst = append(json.AppendString(append(dst, `"call":`...), d.Call), ',')
	}
	return append(json.AppendString(append(dst, `"text":`...), d.Text), "}}"...), nil
}

func appendID(dst []byte, id ID) []byte {
	var text [ulid.EncodedSize]byte
	_ = ulid.ULID(id).MarshalTextTo(text[:]) // it fails only on a buffer of another size
	return append(append(append(dst, '"'), text[:]...), '"')
}

// UnmarshalJSON implements [json.Unmarshaler].
func (e *Event) UnmarshalJSON(text []byte) error {
	var in struct {
		Task     ID             `json:"task"`
		Revision int64          `json:"revision"`
		First    int64          `json:"first"`
		Receipt  ID             `json:"receipt"`
		Time     time.Time      `json:"time"`
		Kind     Kind           `json:"kind"`
		Data     jsontext.Value `json:"data"`
	}
	if err := json.Unmarshal(text, &in); err != nil {
		return err
	} else if in.Kind == "" {
		return errors.New("an event has no kind")
	}
	data, err := Decode(in.Kind, in.Data)
	*e = Event{in.Task, in.Revision, in.First, in.Receipt, in.Time, data}
	return err
}

// Decode reads the JSON data of an event of the given kind.
func Decode(kind Kind, raw []byte) (Data, error) {
	var data Data
	var err error
	if spec, known := kinds[kind]; known {
		data, _ = reflect.TypeAssert[Data](reflect.New(spec.typ))
		err = json.UnmarshalLimited(raw, data)
	} else {
		unknown := &Unknown{Name: kind}
		data, err = unknown, json.Unmarshal(raw, &unknown.Raw)
	}
	if err != nil {
		return nil, fmt.Errorf("data of a %.80q event: %w", kind, err)
	}
	return data, nil
}
