package enginetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAServerThatIgnoresTheSchema(t *testing.T) {
	file, rows := filepath.Join(t.TempDir(), "forms.jsonl"), ""
	for _, prompt := range []string{"in-prose", "cut-off", "as-asked"} {
		rows += fmt.Sprintf(`{"prompt": %q, "schema": {"type": "object"}}`+"\n", prompt)
	}
	if err := os.WriteFile(file, []byte(rows), 0o644); err != nil {
		t.Fatal(err)
	}
	r := measure(t, fmt.Sprintf("stages: quality: q: {dataset: %q, scorer: \"schema\"}\n", file)+replying(t, func(body object) reply {
		switch asked := fmt.Sprint(body["messages"]); {
		case strings.Contains(asked, "cut-off"):
			return reply{delta: `"content":" {\"a\":"`, finish: "length"}
		case strings.Contains(asked, "as-asked") && body["response_format"] != nil:
			return reply{delta: `"content":"{}"`, finish: "stop"}
		}
		return yes
	}), "quality")
	r.want("select item, score from answers order by 1", "0 0", "1 0", "2 1")
	r.want("select left(text, 30) from caveats where kind = 'schema_ignored'", "q: 1 of 3 replies are not JSON")
}
