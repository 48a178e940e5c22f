import { onTestFinished, vi } from 'vitest';

/** A clock that runs in real time and can also jump ahead, firing the timers that fall due. */
export function createTestClock() {
  // better-auth reads Date itself, so that has to jump too.
  vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true, advanceTimeDelta: 5 });
  onTestFinished(() => void vi.useRealTimers());
  const timers = new Set<{ dueAt: number; fire(): void }>();
  let origin = Date.now();
  const monotonic = () => Date.now() - origin;

  function after(ms, run) {
    const stop = () => {
      clearTimeout(timeout);
      timers.delete(timer);
    };
    const fire = () => {
      stop();
      run();
    };
    const timer = { dueAt: monotonic() + ms, fire };
    const timeout = setTimeout(fire, ms);
    timers.add(timer);
    return { stop };
  }

  return {
    now: () => Date.now(),
    monotonic,
    after,
    every(ms, run) {
      const tick = () => {
        timer = after(ms, tick);
        run();
      };
      let timer = after(ms, tick);
      return { stop: () => timer.stop() };
    },
    /** Lets time pass. A repeating timer fires once for each jump, however long that is. */
    advance(ms) {
      vi.setSystemTime(Date.now() + ms);
      for (const timer of [...timers].sort((a, b) => a.dueAt - b.dueAt)) {
        if (timers.has(timer) && timer.dueAt <= monotonic()) timer.fire();
      }
    },
    /** Moves the wall clock alone, either way, as a wrong clock or a sleeping laptop does. No timer fires. */
    step(ms) {
      origin += ms;
      vi.setSystemTime(Date.now() + ms);
    },
  };
}
