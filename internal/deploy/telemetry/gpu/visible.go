package gpu

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var entry = regexp.MustCompile(`^(\d+|(GPU|MIG)-\S+)$`)

// Entries splits a value of VisibleVariable. As in CUDA, the list ends at the first entry that can name no card.
func Entries(value string) []string {
	var entries []string
	for e := range strings.SplitSeq(value, ",") {
		if e = strings.TrimSpace(e); !entry.MatchString(e) || slices.Contains(entries, e) {
			break
		}
		entries = append(entries, e)
	}
	return entries
}

func isNumber(list string) bool { return !strings.ContainsAny(list, "GM") }

// numberedAlike reports whether CUDA, in BusOrder, counts the same cards as NVML.
func (m Machine) numberedAlike() bool {
	return !m.Incomplete && !slices.ContainsFunc(m.Cards, func(c Card) bool { return c.Partitioned })
}

// resolve finds the cards that a value of VisibleVariable leaves, in its order, if that can be told.
func (m Machine) resolve(value, order string) (cards []Card, known bool) {
	if m.Cards == nil {
		return nil, false
	}
	numbers := m.numberedAlike() && (order == BusOrder || countOfKind(m.Cards, m.Cards[0]) == len(m.Cards))
	for _, e := range Entries(value) {
		index, err := strconv.Atoi(e)
		if strings.HasPrefix(e, "MIG-") || err == nil && !numbers {
			return nil, false
		}
		i := slices.IndexFunc(m.Cards, func(c Card) bool { return err == nil && c.Index == index || err != nil && strings.HasPrefix(c.UUID, e) })
		if i < 0 || hasCard(cards, m.Cards[i]) {
			break
		}
		cards = append(cards, m.Cards[i])
	}
	return cards, true
}

var (
	assignment = regexp.MustCompile(`^(?:--env=|-e=?)?(?:\w+ENV_)?(CUDA|NVIDIA)_VISIBLE_DEVICES=(.*)$`)
	cdiDevice  = regexp.MustCompile(`^(?:--device=)?nvidia\.com/gpu=(.+)$`)
	gpusCount  = regexp.MustCompile(`(?:^|,)(?:count=)?(\d+)(?:,|$)`)
	gpusDevice = regexp.MustCompile(`(?:^|[,"])(?:device=)([^"]*)`)
)

// Named counts the cards that a command line picks for itself, as `docker run --gpus device=1` and
// `env CUDA_VISIBLE_DEVICES=1` do. It picks none if it takes them all, or is silent about them.
func Named(args []string) (count int, picks bool) {
	exposed, limited := 0, false
	for i, arg := range args {
		if arg == "--gpus" && i+1 < len(args) {
			arg += "=" + args[i+1]
		}
		gpus, isGPUs := strings.CutPrefix(arg, "--gpus=")
		set, cdi := assignment.FindStringSubmatch(arg), cdiDevice.FindStringSubmatch(arg)
		switch {
		case set != nil && set[1] == "CUDA":
			count, picks = len(Entries(set[2])), true
		case set != nil && set[2] != "all":
			exposed, limited = len(Entries(set[2])), true
		case cdi != nil && cdi[1] != "all":
			exposed, limited = exposed+1, true
		case isGPUs:
			if m := gpusDevice.FindStringSubmatch(gpus); m != nil && m[1] != "all" {
				exposed, limited = len(Entries(m[1])), true
			} else if m := gpusCount.FindStringSubmatch(gpus); m != nil {
				exposed, _ = strconv.Atoi(m[1])
				limited = true
			}
		}
	}
	if picks {
		return count, true
	}
	return exposed, limited
}
