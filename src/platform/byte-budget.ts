// A budget of memory that large requests and responses share.

/** A request or an answer of up to this size is never counted, so that no large one can crowd it out. */
export const SMALL_BYTES = 64 * 1024;

/** What one holder may fill. The rest is left for the others, whatever it does. */
export const HOLDER_SHARE = 3 / 4;

/** Up to this many holders keep their entry while they hold nothing, since each call would add and delete one. */
const IDLE_HOLDERS = 1000;

export class ByteBudget {
  readonly #limit: number;
  readonly #byHolder = new Map<string, number>();
  #total = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** Takes `bytes` for a reservation that has `held` so far. A reservation that is alone always fits. */
  take(holder: string, bytes: number, held: number): boolean {
    const own = this.#byHolder.get(holder) ?? 0;
    const fitsTotal = this.#total === held || this.#total + bytes <= this.#limit;
    const fitsShare = own === held || own + bytes <= this.#limit * HOLDER_SHARE;
    if (!fitsTotal || !fitsShare) return false;
    this.#total += bytes;
    this.#byHolder.set(holder, own + bytes);
    return true;
  }

  giveBack(holder: string, bytes: number): void {
    const left = (this.#byHolder.get(holder) ?? 0) - bytes;
    this.#total -= bytes;
    if (left > 0 || this.#byHolder.size <= IDLE_HOLDERS) this.#byHolder.set(holder, left);
    else this.#byHolder.delete(holder);
  }
}

/** The part of a budget that one request or response holds. */
export class ByteReservation {
  readonly #budget: ByteBudget;
  readonly #holder: string;
  #bytes = 0;

  constructor(budget: ByteBudget, holder: string) {
    this.#budget = budget;
    this.#holder = holder;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Returns false, and reserves nothing more, if there is no room. */
  growTo(bytes: number): boolean {
    if (bytes <= this.#bytes) return true;
    if (!this.#budget.take(this.#holder, bytes - this.#bytes, this.#bytes)) return false;
    this.#bytes = bytes;
    return true;
  }

  release(): void {
    this.#budget.giveBack(this.#holder, this.#bytes);
    this.#bytes = 0;
  }
}
