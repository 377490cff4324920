package demand

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"assay/internal/spec"
)

// readText reads a file whose lines are parted by "|". Its messages call it d.csv.
func readText(dir, content string, o Options) ([]spec.Demand, error) {
	path := filepath.Join(dir, "d.csv")
	if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "|", "\n")), 0o644); err != nil {
		return nil, err
	}
	if o.Workloads == nil {
		o.Workloads = []string{"chat"}
	}
	demands, err := Read(path, o)
	if err != nil {
		return nil, fmt.Errorf("%s", strings.ReplaceAll(err.Error(), path, "d.csv"))
	}
	for _, d := range demands {
		for i, note := range d.Notes {
			d.Notes[i] = strings.ReplaceAll(note, path, "d.csv")
		}
	}
	return demands, nil
}

func rates(d spec.Demand) (rates []float64) {
	for _, h := range d.Hours {
		rates = append(rates, h.Rate)
	}
	return rates
}

var nearly = cmpopts.EquateApprox(1e-12, 1e-9)

func inUTF16(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

// alike are all the same three hours, of 7,200, 3,600 and 10,800 requests.
var alike = map[string]string{
	"clean":                  "hour,requests|0,7200|1,3600|2,10800",
	"from one":               "Hour,Request count|1,7200|2,3600|3,10800",
	"extra column":           "hour,peak_10min_requests,requests|0,9,7200|1,9,3600|2,9,10800",
	"count beside rate":      "hour,req/s,requests|0,9,7200|1,9,3600|2,9,10800",
	"unsorted":               "hour,requests|2,10800|0,7200|1,3600",
	"dates in hour":          "hour,requests|2025-03-01 23:00,7200|2025-03-02 00:00,3600|2025-03-02 01:00,10800",
	"day first":              "time,requests|28/02/2025 23:00,7200|01/03/2025 00:00,3600|01/03/2025 01:00,10800",
	"half-hour zone":         "time,requests|2025-03-01T00:00+05:30,7200|2025-03-01T01:00+05:30,3600|2025-03-01T02:00+05:30,10800",
	"on the half hour":       "time,requests|2025-03-01T00:30Z,7200|2025-03-01T01:30Z,3600|2025-03-01T02:30Z,10800",
	"clocks go back":         "time,requests|2025-10-26T02:00+02:00,7200|2025-10-26T02:00+01:00,3600|2025-10-26T03:00+01:00,10800",
	"clocks go forward":      "time,requests|2025-03-30T01:00+01:00,7200|2025-03-30T03:00+02:00,3600|2025-03-30T04:00+02:00,10800",
	"late job":               "time,requests|2025-03-01 00:00:03,7200|2025-03-01 00:59:58,3600|2025-03-01 02:00:11,10800",
	"hours without minutes":  "hour,requests|2025-03-01T23,7200|2025-03-02T00,3600|2025-03-02 01,10800",
	"thirds of an hour":      "hour,requests|0,7000|0.33,200|0.67,0|1,0|1.33,0|1.67,3600|2,800|2.33,0|2.67,10000",
	"unix seconds":           "timestamp,requests|1740787200,7200|1740790800,3600|1740794400,10800",
	"unix ms in hour":        "hour,requests|1740787200000,7200|1740790800000,3600|1740794400000,10800",
	"date and hour":          "date,hour,requests|2025-03-01,23,7200|2025-03-02,0,3600|2025-03-02,1,10800",
	"date and hour to 24":    "date,hour,requests|2025-03-01,23,7200|2025-03-01,24,3600|2025-03-02,1,10800",
	"midnight and hour":      "date,hour,requests|2025-03-01 00:00:00,23,7200|2025-03-02 00:00:00,0,3600|2025-03-02 00:00:00,1,10800",
	"date and time":          "Date,Time,Requests|2025-03-01,11:00 PM,7200|2025-03-02,12:00 AM,3600|2025-03-02,1:00 AM,10800",
	"times in date":          "date,requests|2025-03-01 00:00,7200|2025-03-01 01:00,3600|2025-03-01 02:00,10800",
	"times in date by hour":  "date,hour,requests|2025-03-01 00:00,0,7200|2025-03-01 01:00,1,3600|2025-03-01 02:00,2,10800",
	"day and hour":           "day,hour,requests|1,23,7200|2,0,3600|2,1,10800",
	"time and weekday":       "time,day,hour,requests|2025-03-01 00:00,Sat,0,7200|2025-03-01 01:00,Sat,1,3600|2025-03-01 02:00,Sat,2,10800",
	"date, hour and weekday": "date,day,hour,requests|2025-03-01,Sat,0,7200|2025-03-01,Sat,1,3600|2025-03-01,Sat,2,10800",
	"times of day":           "hour,requests|09:00,7200|10:00,3600|11:00,10800",
	"serial dates":           "date,requests|45717,7200|45717.041667,3600|45717.083333,10800",
	"half hours":             "minute,requests|0,7000|30,200|60,1800|90,1800|120,0|150,10800",
	"forty-five minutes":     "minute,requests|0,6300|45,2700|90,2700|135,9900",
	"seconds":                "time_s,requests|0,7200|3600,3600|7200,10800",
	"a second":               "hour,req/s|0,2|1,1|2,3",
	"a second in brackets":   "hour,Requests (per second)|0,2|1,1|2,3",
	"a minute":               "hour,RPM|0,120|1,60|2,180",
	"an hour by halves":      "minute,requests_per_hour|0,7000|30,7400|60,3600|90,3600|120,0|150,21600",
	"reqs":                   "hour,reqs|0,7200|1,3600|2,10800",
	"semicolons":             "hour;requests|0;7.200,0|1;3.600,0|2;10.800,0",
	"decimal commas":         "hour;rps|0;2,0|1;1,00|2;3,0",
	"thousands":              `hour,requests|0,"7,200"|1,3 600|2,10'800`,
	"titles":                 "Requests per hour|exported 2025-03-04||hour\trequests|0\t7200|1\t3600|2\t10800",
	"total":                  "hour,requests|0,7200|1,3600|2,10800|Total,21600",
	"bare total":             "hour,requests|0,7200|1,3600|2,10800|,21600",
	"total beside":           "site,hour,requests|a,0,7200|a,1,3600|a,2,10800|Grand total,,21600",
	"UTF-16":                 inUTF16("hour\trequests\r\n0\t7200\r\n1\t3600\r\n2\t10800\r\n"),
	"JSON Lines":             `{"hour":0,"requests":7200}|{"hour":1,"requests":3600}|{"hour":2,"requests":10800}`,
}

func TestFilesReadLikeACleanOne(t *testing.T) {
	for name, content := range alike {
		demands, err := readText(t.TempDir(), content, Options{})
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if d := demands[0]; !cmp.Equal(rates(d), []float64{7200, 3600, 10800}, nearly) || d.Span != 3*time.Hour || len(d.Notes) > 0 {
			t.Errorf("%s: got %v over %v, with notes %q", name, rates(d), d.Span, d.Notes)
		}
	}
}

// series is rows at these times, with one value.
func series(value int, times ...any) (rows string) {
	for _, at := range times {
		rows += fmt.Sprintf("|%v,%d", at, value)
	}
	return rows
}

func repeated(rate float64, hours int) (rates []float64) {
	for range hours {
		rates = append(rates, rate)
	}
	return rates
}

func TestWhatIsAssumedIsSaid(t *testing.T) {
	for _, c := range []struct {
		name, content string
		Options
		rates []float64
		span  time.Duration
		note  string
	}{
		{name: "gaps", content: "hour,requests|0,5|1,6|2,4|4,7|7,8", rates: []float64{5, 6, 4, 0, 7, 0, 0, 8}, span: 8 * time.Hour,
			note: `no row covers 3 hours (38 % of the span) in 2 gaps, the first before "4" at d.csv:5`},
		{name: "sparse", content: "hour,requests|0,5|2,6|4,7", Options: Options{Step: time.Hour}, rates: []float64{5, 0, 6, 0, 7}, span: 5 * time.Hour, note: "2 gaps"},
		{name: "repeat", content: "hour,requests|0,5|1,6|1,6|2,7", rates: []float64{5, 6, 7}, span: 3 * time.Hour, note: "1 row left out, the first at d.csv:4"},
		{name: "edges", content: "time,requests" + series(25, "09:45", "10:00", "10:15", "10:30", "10:45", "11:00", "11:15"), rates: repeated(100, 3), span: 105 * time.Minute,
			note: "15 minutes of its first hour and 30 minutes of its last"},
		{name: "export from mid-hour", content: "time,requests|2025-03-01 09:40,20" + series(60, "2025-03-01 10:00", "2025-03-01 11:00", "2025-03-01 12:00"),
			rates: repeated(60, 4), span: 200 * time.Minute, note: "20 minutes of its first hour"},
		{name: "seven minutes", content: "minute,requests" + series(7, 0, 7, 14, 21, 28, 35, 42, 49, 56), rates: repeated(60, 2), span: 63 * time.Minute, note: "3 minutes of its last hour"},
		{name: "one row", content: "hour,requests|0,5", rates: []float64{5}, span: time.Hour},
		{name: "days", content: "date,requests" + series(48, "2025-03-01", "2025-03-02"), rates: repeated(2, 48), span: 2 * day},
		{name: "a short day", content: "time,requests|2025-03-28T00:00+01:00,24|2025-03-29T00:00+01:00,24|2025-03-30T00:00+01:00,23|2025-03-31T00:00+02:00,24",
			rates: repeated(1, 95), span: 95 * time.Hour},
		{name: "months", content: "date,requests|2024-12-01,744|2025-01-01,744|2025-02-01,672|2025-03-01,744|2025-04-01,720", rates: repeated(1, 151*24), span: 151 * day},
		{name: "wrong total", content: "hour,requests|0,5|1,6|Total,12", rates: []float64{5, 6}, span: 2 * time.Hour, note: "d.csv:4 has 12, and they come to 11"},
		{name: "named columns", content: "Stunde (h),Wert|0,5.5|1,6", Options: Options{TimeColumn: "Stunde (h)", RequestsColumn: "Wert"}, rates: []float64{5.5, 6}, span: 2 * time.Hour,
			note: `"Wert" has fractions, the first at d.csv:2`},
		{name: "counter", content: "hour,requests|0,10|1,11|2,12|3,13|4,14|5,15|6,16|7,17|8,18|9,19|10,20|11,21",
			rates: []float64{10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21}, span: 12 * time.Hour, note: "like a running total"},
		{name: "cut short", content: "hour,requests" + series(9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10) + "|11,2", rates: append(repeated(9, 11), 2), span: 12 * time.Hour,
			note: "at d.csv:13: that was read as a whole step"},
	} {
		demands, err := readText(t.TempDir(), c.content, c.Options)
		if err != nil {
			t.Errorf("%s: %v", c.name, err)
			continue
		}
		d := demands[0]
		if notes := strings.Join(d.Notes, "\n"); !cmp.Equal(rates(d), c.rates, nearly) || d.Span != c.span || !strings.Contains(notes, c.note) || len(d.Notes) != min(1, len(c.note)) {
			t.Errorf("%s: got %v over %v, with notes %q", c.name, rates(d), d.Span, notes)
		}
	}
}

var refused = map[string]string{
	"hour,requests":                "d.csv has a header but no rows",
	"hour,peak_10min_requests|0,5": "no requests column (found: hour, peak_10min_requests); name it with --requests",
	"when,requests|0,5":            "no time column (found: when, requests); name it with --time",
	"0,5|1,6":                      "d.csv has no header: its first row holds values (0, 5)",
	"hour,requests|2025-03-01 09:00-10:00,5|2025-03-01 10:00-11:00,6": `d.csv:2: the time "2025-03-01 09:00-10:00" looks like a range`,
	"hour,requests|0,5|1,-6":                                            `d.csv:3: requests "-6" is negative`,
	"hour,requests|0,5|1,":                                              "d.csv:3: requests has no value; write the number, or 0",
	"hour,requests|0,5|,6":                                              "d.csv:3: hour has no value",
	"hour,requests|0,5|1,NaN":                                           `d.csv:3: requests "NaN" is not a number`,
	"hour,requests|0,5|1,1e300":                                         "is too large",
	"hour,requests|0,12.5":                                              `d.csv:2: requests "12.5" is not a whole number; if the column holds rates, head it requests_per_second`,
	"hour,request_rate|0,12":                                            `"request_rate" does not say in what unit its rates are`,
	"hour;requests|0;1.234":                                             "could be 1.234 or 1234",
	"hour,requests|0,5|1,6|0,7":                                         `d.csv:4: the time "0" is also at d.csv:2, with 5 requests there and 7 here`,
	"time,requests|0,5|60,6":                                            `d.csv:2: time "0" is a number in no known unit`,
	"hour,requests|2025030100,5|2025030101,6":                           "looks like a date without separators",
	"hour,requests|45717,5|45717.0417,6":                                "d.csv:3: hour \"45717.0417\" looks like a spreadsheet's serial date",
	"month,day,hour,requests|1,31,23,5|2,1,0,6":                         "has its month in another column",
	"date,hour,requests|2025-03-01,25,5":                                `hour "25" is out of range`,
	"time,hour,requests|09:00,9,5|10:00,10,5":                           "could each be the time",
	"date,requests|01/02/2025,5|02/02/2025,6":                           "whether this file puts the day or the month first",
	"time,requests|2025-03-01 09:00,5":                                  "say so with --step",
	"hour,requests|0,5|1,5|2,5|1e15,5":                                  `d.csv:5: hour "1e15" is over a century`,
	"hour,requests|0,5|1,5|2,5|9000,5":                                  `d.csv:5: the time "9000" is 375 days from the next row, "2" at d.csv:4`,
	"day,requests" + series(5, 0, 1500, 3000, 4500):                     "a span of over 10 years",
	"hour,requests" + series(5, 0, 1, 2, 2.5, 3, 4, 5):                  `d.csv:5: the time "2.5" is 30 minutes after "2" at d.csv:4, which does not fit the file's step of 1 hour`,
	"ts,requests" + series(5, 1740787200, 0, 1740790800):                `d.csv:3: the time "0" is`,
	"ts,requests" + series(1, 1740787200.1, 1740787200.2, 1740787200.3): "under a second apart",
	"time,requests" + series(5, "2025-03-01 00:00", "2025-03-01 01:00", "0025-03-01 02:00"):          "d.csv:4: time \"0025-03-01 02:00\" is over a century",
	"time,requests|2025-10-26 01:00,5|2025-10-26 02:00,6|2025-10-26 02:00,7":                         "if the clocks went back, write times with their zone or in UTC",
	"minute,requests" + series(5, 0, 60, 120, 180, 240, 300, 360, 365, 370, 375, 380, 385, 390, 395): `d.csv:2: the time "0" begins rows that are 1 hour apart, where most are 5 minutes apart`,
	"date,hour,requests|2025-03-01 00:00,1,5|2025-03-01 01:00,2,5":                                   "has a time of its own, which is not that of the column beside it",
	"date,time,requests|-,-,-|2025-03-01,09:00,5":                                                    `d.csv:2: time "-" is not a date and time`,
	"hour,workload,requests|0,code,5":                                                                `d.csv:2: workload "code" is not a workload of the run, which has chat`,
}

func TestARefusalNamesItsCause(t *testing.T) {
	for content, want := range refused {
		if _, err := readText(t.TempDir(), content, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}

func TestOneDemandIsNotForEveryWorkload(t *testing.T) {
	const plain, named = "hour,requests|0,5|1,6", "hour,workload,requests|0,code,1|0,chat,5|1,chat,6|2,chat,7|2,code,3"
	for _, c := range []struct{ content, workload, want string }{
		{plain, "", `d.csv does not say whose demand it is, and the run has the workloads chat, code, rag; pick one with --workload, or add a column headed "workload"`},
		{plain, "code", "code [5 6] "},
		{plain, "coed", `--workload "coed" is not a workload of the run, which has chat, code, rag`},
		{named, "", "chat [5 6 7] code [1 0 3] "},
		{named + "|3,other,9", "code", "code [1 0 3 0] "},
		{named, "rag", `d.csv has no row for workload "rag"`},
	} {
		var got string
		demands, err := readText(t.TempDir(), c.content, Options{Workloads: []string{"chat", "code", "rag"}, Workload: c.workload})
		for _, d := range demands {
			got += fmt.Sprintf("%s %v ", d.Workload, rates(d))
		}
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s for %q: got %q, want %q", c.content, c.workload, got, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, content := range alike {
		f.Add(content, int64(0))
	}
	for content := range refused {
		f.Add(content, int64(0))
		f.Add(content, int64(420))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string, stepS int64) {
		demands, _ := readText(dir, content, Options{Step: time.Duration(max(0, stepS)%(366*86400)) * time.Second})
		for _, d := range demands {
			var span float64
			for i, h := range d.Hours {
				edge := i == 0 || i == len(d.Hours)-1
				if span += h.Share; h.Share <= 0 || h.Share > 1 || h.Share < 1 && !edge || !(h.Rate >= 0 && h.Rate <= h.Burst*(1+1e-9)) || math.IsInf(h.Burst, 0) {
					t.Fatalf("hour %d is %+v", i, h)
				}
			}
			if span == 0 || math.Abs(span-d.Span.Hours()) > 1e-6 || d.Span > mostSpan+year {
				t.Fatalf("%v hours in a span of %v", span, d.Span)
			}
		}
	})
}
