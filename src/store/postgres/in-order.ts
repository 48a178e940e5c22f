export type InOrder = <T>(sql: string, result: Promise<T>) => Promise<T>;

/**
 * Reads run side by side, but those of one kind are answered in the order of asking, as in SQLite. So an older
 * reload never overwrites a newer one, and no request overtakes another at its first lookup.
 */
export function createInOrder(): InOrder {
  const latest = new Map<string, Promise<void>>();
  return async (sql, result) => {
    const turn = Promise.allSettled([latest.get(sql), result]).then(() => {});
    latest.set(sql, turn);
    await turn;
    if (latest.get(sql) === turn) latest.delete(sql);
    return result;
  };
}
