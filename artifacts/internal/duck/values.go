package duck

import (
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/google/uuid"
)

// plain reduces a driver's value to nil, bool, int64, *big.Int, float64, string, time.Time, []any or map[string]any.
func plain(value any, sqlType string) any {
	switch v := value.(type) {
	case nil, bool, int64, float64, string:
		return v
	case float32:
		return float64(v)
	case uint64:
		return plain(new(big.Int).SetUint64(v), "")
	case *big.Int:
		if v.IsInt64() {
			return v.Int64()
		}
		return v
	case duckdb.Decimal:
		return v.Float64()
	case duckdb.Interval:
		return interval(v)
	case time.Time:
		if layout, ok := map[string]string{"DATE": time.DateOnly, "TIME": "15:04:05.999999"}[sqlType]; ok {
			return v.Format(layout)
		}
		return v.UTC()
	case []byte:
		if id, err := uuid.FromBytes(v); err == nil && sqlType == "UUID" {
			return id.String()
		}
		return fmt.Sprintf("%x", v)
	case []any:
		for i := range v {
			v[i] = plain(v[i], strings.TrimSuffix(sqlType, "[]"))
		}
		return v
	case map[string]any:
		for key := range v {
			v[key] = plain(v[key], "")
		}
		return v
	case duckdb.OrderedMap:
		object, values := map[string]any{}, v.Values()
		for i, key := range v.Keys() {
			object[fmt.Sprint(key)] = plain(values[i], "")
		}
		return object
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint():
		return int64(v.Uint())
	}
	return fmt.Sprint(value)
}

func interval(v duckdb.Interval) string {
	text := (time.Duration(v.Days)*24*time.Hour + time.Duration(v.Micros)*time.Microsecond).String()
	if v.Months != 0 {
		return fmt.Sprintf("%d months %s", v.Months, text)
	}
	return text
}
