// Package jsonpath finds a value in JSON whose writers give it different names.
package jsonpath

import "github.com/tidwall/gjson"

// First is the value at the first of the paths that is not null.
func First(object gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if v := object.Get(path); v.Type != gjson.Null {
			return v
		}
	}
	return gjson.Result{}
}
