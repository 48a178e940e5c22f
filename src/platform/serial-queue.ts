// The queue for asynchronous tasks that must not overlap.

/** Runs one task at a time, in the order of asking. A task that fails rejects its own promise and stops no other. */
export class SerialQueue {
  #tail: Promise<void> = Promise.resolve();

  run<T>(task: () => T | PromiseLike<T>): Promise<T> {
    const result = this.#tail.then(task);
    this.#tail = result.then(ignore, ignore);
    return result;
  }

  /** Resolves once every task that is queued by now has ended. It never rejects. */
  idle(): Promise<void> {
    return this.#tail;
  }

  /** Returns a function that queues the task. Callers share a run that is queued and has not begun. */
  coalesce<T>(task: () => T | PromiseLike<T>): () => Promise<T> {
    let queued: Promise<T> | undefined;
    return () =>
      (queued ??= this.run(() => {
        queued = undefined;
        return task();
      }));
  }

  /** Waits for a turn, which lasts until the returned function is called. */
  acquire(): Promise<() => void> {
    return new Promise((onTurn) => void this.run(() => new Promise<void>((release) => onTurn(release))));
  }
}

/** Keeps a serial queue for each key, for as long as that key has tasks. */
export class KeyedQueue {
  readonly #byKey = new Map<string, { readonly queue: SerialQueue; tasks: number }>();

  async run<T>(key: string, task: () => T | PromiseLike<T>): Promise<T> {
    const entry = this.#byKey.get(key) ?? { queue: new SerialQueue(), tasks: 0 };
    this.#byKey.set(key, entry);
    entry.tasks++;
    try {
      return await entry.queue.run(task);
    } finally {
      if (--entry.tasks === 0) this.#byKey.delete(key);
    }
  }
}

function ignore(): void {}
