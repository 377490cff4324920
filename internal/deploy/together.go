package deploy

import "sync"

// Gather asks all members at once, and has their answers in order.
func Gather[T any](members []*Member, ask func(*Member) T) []T {
	answers := make([]T, len(members))
	var asking sync.WaitGroup
	for i, m := range members {
		asking.Go(func() { answers[i] = ask(m) })
	}
	asking.Wait()
	return answers
}

// together acts on all members at once, and waits for them.
func together(members []*Member, act func(*Member)) {
	Gather(members, func(m *Member) bool { act(m); return true })
}
