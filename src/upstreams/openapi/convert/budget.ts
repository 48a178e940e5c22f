/** Counts work, roughly in characters written, and throws once there has been too much. */
export interface Budget {
  spend(amount: number): void;
  spent(): number;
}

const PER_OPERATION = 4_000_000;
const PER_DOCUMENT = 60_000_000;
/** Once the document's is used up, so that many explosions neither take long nor cost the small operations. */
const PER_LATE_OPERATION = 40_000;

export const EXPLOSION = 'its references multiply into a schema that is too large to use';

/** Returns a maker of one budget for each operation, all of which draw on the document's. */
export function createBudgets(): () => Budget {
  let total = 0;
  return () => {
    let spent = 0;
    return {
      spend(amount) {
        spent += amount;
        total += amount;
        if (spent > PER_OPERATION) throw new Error(EXPLOSION);
        if (total > PER_DOCUMENT && spent > PER_LATE_OPERATION)
          throw new Error('the schemas before it are too large together: choose fewer with "include"');
      },
      spent: () => spent,
    };
  };
}
