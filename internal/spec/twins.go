package spec

import "reflect"

// Unpriced is the machine itself, without what it is called, what it costs, and how it can be had.
func (h Hardware) Unpriced() Hardware {
	h.Name, h.Price, h.Availability, h.Interruptible = "", nil, "", nil
	return h
}

// IsTwinOf reports whether two cells differ in nothing but that, and so can share a measurement.
func (c *Cell) IsTwinOf(other *Cell) bool {
	a, b := *c, *other
	a.Name, a.Hardware, b.Hardware = b.Name, a.Hardware.Unpriced(), b.Hardware.Unpriced()
	return reflect.DeepEqual(&a, &b)
}
