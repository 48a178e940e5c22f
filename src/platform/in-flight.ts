// A map for values that live only as long as a call.

/**
 * A map for what comes and goes with every call. A busy Map keeps outgrowing its table, and each old table
 * points at the next and at the values that it had. Once one is in V8's old generation, every later value
 * gets there too, which made collecting garbage a fifth of a call's cost. Here a table holds only emptied boxes.
 */
export class InFlight<Key, Value> {
  readonly #boxes = new Map<Key, { value: Value | undefined }>();

  get size(): number {
    return this.#boxes.size;
  }

  get(key: Key): Value | undefined {
    return this.#boxes.get(key)?.value;
  }

  set(key: Key, value: Value): void {
    this.#boxes.set(key, { value });
  }

  /** Removes the value and returns it. */
  take(key: Key): Value | undefined {
    const box = this.#boxes.get(key);
    if (!box) return undefined;
    const { value } = box;
    box.value = undefined;
    this.#boxes.delete(key);
    return value;
  }

  keys(): Key[] {
    return [...this.#boxes.keys()];
  }

  /** Returns the values, oldest first. */
  values(): Value[] {
    return Array.from(this.#boxes.values(), ({ value }) => value as Value);
  }
}
