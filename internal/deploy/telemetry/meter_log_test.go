package telemetry

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"golang.org/x/text/encoding/unicode"

	"assay/internal/lib/charset"
)

// The trial is the two seconds from noon UTC on 3 April 2024, which is Unix time 1712145600.
var noon = time.Date(2024, 4, 3, 12, 0, 0, 0, time.UTC)

func written(t testing.TB, l Log, text string) Log {
	l.Path = filepath.Join(t.TempDir(), "meter.csv")
	if err := os.WriteFile(l.Path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return l
}

// rows writes format for the seconds 0, 1 and 2.
func rows(header, format string) string {
	return header + "\n" + fmt.Sprintf(format+"\n", 0) + fmt.Sprintf(format+"\n", 1) + fmt.Sprintf(format+"\n", 2)
}

func TestLogsOfTwoKilowatts(t *testing.T) {
	paris, _ := time.LoadLocation("Europe/Paris")
	plain := rows("time,watts", "2024-04-03T12:00:0%dZ,2000")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain + "2024-04-03T12:00:02Z,20")
	for name, c := range map[string]struct {
		Log
		text string
	}{
		"plain":          {Log{}, plain},
		"half a line":    {Log{}, plain + "2024-04-03T12:00:02Z,20"},
		"UTF-16":         {Log{}, wide},
		"an offset":      {Log{Zone: paris}, rows("timestamp,power_w", "2024-04-03 05:00:0%d-07:00,2000")},
		"a zone":         {Log{Zone: paris}, rows("Time;Active power [kW]", "03.04.2024 14:00:0%d;2,0")},
		"day first":      {Log{}, rows("Time (UTC),powerKW", "03/04/2024 12:00:0%d,2")},
		"month first":    {Log{}, rows("Time (UTC),Power (mW)", "04/03/2024 12:00:0%d,2000000")},
		"Unix seconds":   {Log{}, rows("ts,power", "171214560%d,2 kW")},
		"milliseconds":   {Log{TimeUnit: "ms"}, rows("ts,power", "171214560%d000,2000")},
		"named":          {Log{TimeColumn: "when", PowerColumn: "ch1", Unit: "kW"}, rows("when,ch1,power", "171214560%d,2,7")},
		"one outlet":     {Log{}, rows("ts,outlet,power", "171214560%d,A,2000")},
		"Windows-1252":   {Log{Encoding: charset.Field("windows-1252"), PowerColumn: "Réseau (W)"}, rows("ts;R\xe9seau (W)", "171214560%d;2\xa0000")},
		"joined":         {Log{}, "ts,power\n1712145600,2000\n\ufeffpower,ts\r\n2000,1712145601\r\n2000,1712145602\r\n"},
		"an old quote":   {Log{}, "ts,power,note\n1712140000,9,\"a\n1712140001,9,b\"\n1712140002,9,\n" + rows("", "171214560%d,2000,")},
		"an old bad row": {Log{}, strings.Replace(plain, "\n", "\n2024-04-03T11:00:00Z,OL\n", 1)},
	} {
		got, err := written(t, c.Log, c.text).collect(t.Context(), noon, noon.Add(2*time.Second))
		if err != nil || len(got) != 3 {
			t.Errorf("%s: %v, %v", name, got, err)
		}
		for i, r := range got {
			if r.Value != 2000 || r.At.Sub(noon) != time.Duration(i)*time.Second {
				t.Errorf("%s: reading %d is %v", name, i, r)
			}
		}
	}
}

func TestRowsInsideAQuoteAreSaidToBeLeftOut(t *testing.T) {
	l := written(t, Log{}, "ts,power,note\n1712145600,2000,\n1712145601,2000,\"fan\n1712145601.5,4000,5\"\n1712145602,2000,\n")
	if _, err := l.collect(t.Context(), noon, noon.Add(2*time.Second)); err == nil || !strings.Contains(err.Error(), "rows were left out") || !strings.Contains(err.Error(), "spans lines") {
		t.Errorf("got %v", err)
	}
}

func TestLogsThatGiveNothing(t *testing.T) {
	paris, _ := time.LoadLocation("Europe/Paris")
	for problem, c := range map[string]struct {
		Log
		text string
	}{
		"has no readings":                   {Log{}, "time,watts\n"},
		"no reading after the trial's end":  {Log{}, "time,watts\n1712145600,2000\n1712145601,2000\n1712145602,20"},
		"no reading before the trial's":     {Log{}, "time,watts\n1712145601,2000\n1712145602,2000\n"},
		"went 1m0s without a reading":       {Log{}, "time,watts\n1712145570,2000\n1712145630,2000\n"},
		"ends 2h0m0s before the trial":      {Log{Zone: paris}, rows("time,watts", "2024-04-03 12:00:0%d,2000")},
		"in the future":                     {Log{}, rows("time,watts", "171214560%d,2000") + fmt.Sprintln(time.Now().Unix()+3600, ",2000")},
		"could be watts or kilowatts":       {Log{}, rows("time,power", "171214560%d,2.0")},
		"does not hold measured real power": {Log{PowerColumn: "Energy (kWh)"}, rows("time,Energy (kWh)", "171214560%d,2000")},
		"is not in W":                       {Log{Unit: "W"}, rows("time,kW", "171214560%d,2")},
		`meter.csv:2: time "0" is not a cl`: {Log{}, rows("time,watts", "%d,2000")},
		"is not a Unix time in ms":          {Log{TimeUnit: "ms"}, rows("time,watts", "171214560%d,2000")},
		"not what a running system draws":   {Log{}, rows("time,watts", "171214560%d,-1")},
		`:3: outlet "B" follows "A"`:        {Log{}, rows("time,outlet,watts", "171214560%[1]d,A,1000\n171214560%[1]d.5,B,1000")},
		"several readings at one time":      {Log{}, rows("time,watts", "171214560%[1]d,1000\n171214560%[1]d,1000")},
		"comes twice":                       {Log{Zone: paris}, rows("time,watts", "2023-10-29 02:30:0%d,2000")},
	} {
		got, err := written(t, c.Log, c.text).collect(t.Context(), noon, noon.Add(2*time.Second))
		if got != nil || err == nil || !strings.Contains(err.Error(), problem) {
			t.Errorf("want %q, got %v, %v", problem, got, err)
		}
	}
}

func TestALogThatLagsIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(noon.Add(2 * time.Second)))
		l := written(t, Log{Lag: 10 * time.Second}, "time,watts\n1712145600,2000\n1712145602,20")
		go func() {
			time.Sleep(8050 * time.Millisecond)
			_ = os.WriteFile(l.Path, []byte("time,watts\n1712145600,2000\n1712145602,2000\n"), 0o600)
		}()
		if got, err := l.collect(t.Context(), noon, time.Now()); err != nil || len(got) != 2 || got[1].Value != 2000 {
			t.Errorf("got %v, %v", got, err)
		}
	})
}

func FuzzLog(f *testing.F) {
	f.Add(rows("time,watts", "171214560%d,2000"))
	f.Add(rows("Time (UTC);kW", "03/04/2024 12:00:0%d;2,5"))
	f.Fuzz(func(t *testing.T, text string) {
		end := noon.Add(2 * time.Second)
		got, _, err := written(t, Log{}, text).attempt(noon, end)
		if got == nil && err == nil || got != nil && (got[0].At.After(noon) || got[len(got)-1].At.Before(end) || !plausible(got[0].Value)) {
			t.Errorf("got %v, %v", got, err)
		}
	})
}
