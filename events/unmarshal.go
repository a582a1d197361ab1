package events

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strconv"

	"github.com/tidwall/gjson"
)

// Unmarshal is [json.Unmarshal] that rounds no integer. A number read into an
// interface is a float64, as there, unless it is an integer beyond ±2^53. That is an
// int64, or else a uint64 or a [json.Number], whichever first holds it.
func Unmarshal(text []byte, into any) error {
	if !hasLongNumber(text) || !json.Valid(text) {
		return json.Unmarshal(text, into)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err := decoder.Decode(into)
	eachInterface(reflect.ValueOf(into), func(held any) any {
		if n, ok := held.(json.Number); ok {
			return goNumber(n)
		}
		return nil
	})
	return err
}

// hasLongNumber reports whether text has as many digits in a row as 2^53 has.
func hasLongNumber(text []byte) bool {
	digits := 0
	for _, c := range text {
		if digits++; c < '0' || c > '9' {
			digits = 0
		} else if digits == 16 {
			return true
		}
	}
	return false
}

func goNumber(n json.Number) any {
	if u, err := strconv.ParseUint(string(n), 10, 64); err == nil && u > math.MaxInt64 {
		return u
	}
	v, err := fromNumber(gjson.Parse(string(n)))
	switch _, wide := v.ref.(wideInt); {
	case err != nil || wide:
		return n
	case v.Int() > 1<<53 || v.Int() < -1<<53:
		return v.Int()
	}
	return v.Float()
}
