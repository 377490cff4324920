package cue

import (
	"cmp"
	"slices"
)

func (c *checker) price(cell *Cell) {
	p := cell.Hardware.Price
	if p == nil {
		return
	}
	path, perToken := cell.Path("hardware", "price"), p.PerMillionInput != nil || p.PerMillionOutput != nil
	switch bases := slices.DeleteFunc([]bool{p.PerHour != nil, p.Owned != nil, perToken}, func(set bool) bool { return !set }); {
	case len(bases) != 1:
		c.refuse(path, "needs exactly one basis: perHour, owned, or perMillionInput with perMillionOutput")
	case perToken && (p.PerMillionInput == nil || p.PerMillionOutput == nil):
		c.refuse(path, "needs both perMillionInput and perMillionOutput; write 0 for one that is free")
	case p.Owned != nil && (p.Owned.PowerKW == nil) != (p.Owned.PerKWh == nil):
		c.refuse(append(path, "owned"), "needs both powerKW and perKWh, or neither")
	}
}

func (c *checker) oneCurrency() {
	currency := ""
	for _, cell := range c.Cells {
		p := cell.Hardware.Price
		if p == nil {
			if c.Budget.Money != nil {
				c.refuse(at("budget", "money"), "cannot be kept: hardware %q has no price", cell.Hardware.Name)
			}
			continue
		}
		if currency = cmp.Or(currency, p.Currency); p.Currency != currency {
			c.refuse(cell.Path("hardware", "price", "currency"), "is %s, but another price is in %s; convert them to one currency", p.Currency, currency)
		}
	}
}
