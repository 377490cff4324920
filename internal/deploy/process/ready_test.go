package process

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

var errLoading = errors.New("503 loading")

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestWaitReadyReturnsTheFirstPollThatPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ready, err := WaitReady(t.Context(), nil, func(context.Context) error {
			defer time.Sleep(time.Millisecond)
			if time.Since(began) < 995*time.Millisecond {
				return errLoading
			}
			return nil
		})
		if got := ready.Sub(began); err != nil || got != 1001*time.Millisecond {
			t.Errorf("ready after %v, %v", got, err)
		}
	})
}

func TestWaitReadyKeepsTheLastRealError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		calls := 0
		_, err := WaitReady(ctx, nil, func(ctx context.Context) error {
			switch calls++; calls {
			case 1:
				return errors.New("refused")
			case 2:
				return errLoading
			}
			return hang(ctx)
		})
		if !errors.Is(err, errLoading) || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestWaitReadyFailsWhenTheServerExits(t *testing.T) {
	p := shell(t, "exit 0", forever, new(testLog))
	impostor := func(context.Context) error { return nil }
	for _, probe := range []func(context.Context) error{hang, impostor} {
		_, err := WaitReady(t.Context(), p, probe)
		if fmt.Sprint(err) != "the server exited with status 0 before it was ready" {
			t.Errorf("got %v", err)
		}
	}
}
