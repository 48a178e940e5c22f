// The limit on the work that converting a document may take.

/** Counts work, roughly in characters written, and throws once there has been too much. */
export interface Budget {
  spend(amount: number): void;
  spent(): number;
}

/** Enough for a definition of the largest size. The costliest of GitHub's takes 60,000. */
const PER_OPERATION = 4_000_000;
/** A document may take a few explosions, and more if it is large. All of GitHub's takes 3 million. */
const PER_DOCUMENT = { least: 12_000_000, perByte: 16, most: 60_000_000 };

export const EXPLOSION = 'its references multiply into a schema that is too large to use';

/** A budget for each operation, all of which draw on the document's. */
export function createBudgets(documentBytes: number) {
  const allowed = Math.min(PER_DOCUMENT.least + PER_DOCUMENT.perByte * documentBytes, PER_DOCUMENT.most);
  let total = 0;
  return {
    isUsedUp: () => total > allowed,
    create(): Budget {
      let spent = 0;
      return {
        spend(amount) {
          spent += amount;
          total += amount;
          if (spent > PER_OPERATION) throw new Error(EXPLOSION);
        },
        spent: () => spent,
      };
    },
  };
}
