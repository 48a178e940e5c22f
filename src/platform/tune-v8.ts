// Works around two V8 optimizations that slow every call of a long-running gateway.
import { executionAsyncResource } from 'node:async_hooks';
import { setFlagsFromString } from 'node:v8';

const keptTicks: object[] = [];

export function tuneV8(): void {
  // Many servers starting at once teach V8 that a request's objects live long, and it then puts every call's
  // straight into the old generation. That made a call cost 40% more with 100 servers than with one.
  setFlagsFromString('--no-allocation-site-pretenuring');

  // While the process is idle, V8 collects the hidden class of the objects that `nextTick` queues, and from then on
  // builds each one six times slower. Node's streams queue several for a request, so one is kept alive.
  process.nextTick(() => keptTicks.push(executionAsyncResource()));
}
