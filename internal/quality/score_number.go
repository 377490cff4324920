package quality

import (
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

var (
	// notation reduces LaTeX and typography to plain digits and signs.
	notation = strings.NewReplacer(`{,}`, ",", `,\!`, ",", `\,`, "\u202f", `\$`, "$", `\%`, "%", "−", "-", "–", "-", "：", ":")
	fraction = regexp.MustCompile(`\\[dt]?frac\{(-?\d+)\}\{(\d+)\}`)
	numeral  = regexp.MustCompile(`(-?)\p{Sc}?(\d+/\d+\b|(?:[1-9]\d{0,2}(?:[,\x{a0}\x{202f}\x{2009}]\d{3})+\b|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3}\b)?|\.\d+)`)

	// A number that goes on ". Word" numbers a heading or a step.
	hashes        = regexp.MustCompile(`(?m)####[ \t*]*(-?\p{Sc}?-?\.?\d.*)$`)
	heading       = regexp.MustCompile(`^\d+[.):][ *]+\pL`)
	boxed         = regexp.MustCompile(`\\boxed\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}`)
	finalAnswer   = regexp.MustCompile(`(?i)\b(?:final )?answer\b[ *]*(?:is\b|:|=)[\s*:]*|\bfinal answer[ *]*\n[\s*]*`)
	decisive      = regexp.MustCompile(`(?i)final|\bis\b`)
	reason        = regexp.MustCompile(`\b(?:because|since|as|which|from)\b|\([^)]*$`)
	sentenceEnd   = regexp.MustCompile(`\n|[.!?]\**\s`)
	opensOnNumber = regexp.MustCompile(`^[\s*\\(\[\p{Sc}-]*\.?\d`)
	calculation   = regexp.MustCompile(`^(?:[^=,;]|,\d)*=`)
	bold          = regexp.MustCompile(`\*\*([^*]*\d[^*]*)\*\*`)
	symbolic      = regexp.MustCompile(`\\(sqrt|pi|[dt]?frac)|[√π]|\d\^`)
)

// numbers returns the numbers in plain text, in order.
func numbers(text string) []*big.Rat {
	var found []*big.Rat
	for _, m := range numeral.FindAllStringSubmatchIndex(text, -1) {
		digits, negative := text[m[4]:m[5]], m[3] > m[2]
		if m[0] > 0 {
			before := text[m[0]-1]
			joined := isLetter(before) || isDigit(before) || before == ')' || before == '%'
			switch {
			case before == '^', strings.HasSuffix(text[:m[0]], "^{"): // m^2
				continue
			case m[4] == m[0] && digits[0] == '.' && (joined || before == '.'): // is...18
				digits = digits[1:]
			case m[4] == m[0] && isLetter(before): // CO2
				continue
			case joined: // 5-10, COVID-19
				negative = false
			}
		}
		if x := rational(digits); x != nil {
			if negative {
				x.Neg(x)
			}
			found = append(found, x)
		}
	}
	return found
}

var separators = strings.NewReplacer(",", "", "\u00a0", "", "\u202f", "", "\u2009", "")

// rational is the exact value of a decimal or a fraction, or nil if it has none of a sane size.
func rational(text string) *big.Rat {
	if above, below, isFraction := strings.Cut(text, "/"); isFraction {
		// SetString would read a leading zero in a fraction as octal.
		a, b := rational(above), rational(below)
		if a == nil || b == nil || b.Sign() == 0 {
			return nil
		}
		return a.Quo(a, b)
	}
	if e := strings.IndexAny(text, "eE"); len(text) > 1000 || e >= 0 && len(text)-e > len("e+308") {
		return nil
	}
	x, _ := new(big.Rat).SetString(separators.Replace(text))
	return x
}

func sameNumber(a, b *big.Rat) bool { return a != nil && b != nil && a.Cmp(b) == 0 }

// answerSpan narrows a text to where its answer is. leads says that the answer is the span's first
// number; otherwise it is the last.
func answerSpan(text string) (span string, leads bool) {
	text = fraction.ReplaceAllString(notation.Replace(text), "$1/$2")
	for _, m := range slices.Backward(hashes.FindAllStringSubmatch(text, -1)) {
		if !heading.MatchString(m[1]) {
			return narrow(m[1])
		}
	}
	for _, m := range slices.Backward(boxed.FindAllStringSubmatch(text, -1)) {
		if numbers(m[1]) != nil {
			return narrow(m[1])
		}
	}
	for _, m := range slices.Backward(finalAnswer.FindAllStringIndex(text, -1)) {
		sentence := text[m[1]:]
		if end := sentenceEnd.FindStringIndex(sentence); end != nil {
			sentence = sentence[:end[1]]
		}
		marker := text[m[0]:m[1]]
		// A bare "Answer:" may head the working instead of the result.
		headsList := strings.Contains(marker, "\n") && heading.MatchString(text[m[1]:])
		headsProse := !decisive.MatchString(marker) && !opensOnNumber.MatchString(sentence) && !bold.MatchString(sentence)
		if numbers(sentence) != nil && !headsList && !headsProse {
			return narrow(sentence)
		}
	}
	return text, false
}

// narrow finds the answer in one marked sentence: the result of a sum, its opening number, or the one in bold.
func narrow(sentence string) (span string, leads bool) {
	for {
		sum := calculation.FindString(sentence)
		if sum == "" || reason.MatchString(sum) || numbers(sentence[len(sum):]) == nil {
			break
		}
		sentence = sentence[len(sum):]
	}
	if opensOnNumber.MatchString(sentence) {
		return sentence, true
	}
	if m := bold.FindStringSubmatch(sentence); m != nil {
		return m[1], true
	}
	return sentence, false
}

func finalNumber(text string) *big.Rat {
	span, leads := answerSpan(text)
	found := numbers(span)
	switch {
	case len(found) == 0:
		return nil
	case leads:
		return found[0]
	}
	return found[len(found)-1]
}

func equalNumber(output, expected string) bool {
	return sameNumber(finalNumber(output), finalNumber(expected))
}

// checkNumber is stricter than scoring: a reference that needs a guess would mark right answers wrong.
func checkNumber(expected string) error {
	span, _ := answerSpan(expected)
	switch n := len(numbers(span)); {
	case n == 0:
		return errors.New("has no number; correct it, or use another scorer")
	case n > 1 || symbolic.MatchString(span):
		return errors.New(`is not one plain number; write the answer with a decimal point, alone or after "####"`)
	}
	return nil
}
