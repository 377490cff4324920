package deploy

import "sync"

// gather asks all members at once, and has their answers in order.
func gather[T any](members []*Member, ask func(*Member) T) []T {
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
	gather(members, func(m *Member) bool { act(m); return true })
}
