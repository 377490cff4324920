package spec

import "reflect"

// Unpriced is the machine itself, without what it is called, what it costs, and how it can be had.
func (h Hardware) Unpriced() Hardware {
	h.Name, h.Price, h.Availability, h.Interruptible = "", nil, "", nil
	return h
}

// IsPricedByTime reports whether it is rented by the hour or owned, so that more throughput makes a request cheaper.
func (h Hardware) IsPricedByTime() bool {
	return h.Price != nil && (h.Price.PerHour != nil || h.Price.Owned != nil)
}

// IsTwinOf reports whether two cells differ in nothing but what Unpriced leaves out, and so can share a measurement.
func (c *Cell) IsTwinOf(other *Cell) bool {
	a, b := *c, *other
	a.Name, a.Hardware, b.Hardware = b.Name, a.Hardware.Unpriced(), b.Hardware.Unpriced()
	return reflect.DeepEqual(&a, &b)
}
