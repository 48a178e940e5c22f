// The glob matcher for rules and selectors.

/** Whether a whole name matches: `*` is any run of characters, `?` is one, and `\` takes the next literally. */
export function matchesGlob(glob: string, name: string): boolean {
  let at = 0;
  let index = 0;
  // Only the latest star is ever retried, so no pattern can take more than pattern × name steps.
  let afterStar = -1;
  let starIndex = 0;
  while (index < name.length) {
    const escaped = glob[at] === '\\' && at + 1 < glob.length;
    const wanted = glob[escaped ? at + 1 : at];
    if (wanted === '*' && !escaped) {
      afterStar = ++at;
      starIndex = index;
    } else if (wanted === '?' && !escaped) {
      at++;
      index += (name.codePointAt(index) ?? 0) > 0xffff ? 2 : 1;
    } else if (wanted === name[index]) {
      at += escaped ? 2 : 1;
      index++;
    } else if (afterStar === -1) {
      return false;
    } else {
      at = afterStar;
      index = ++starIndex;
    }
  }
  while (glob[at] === '*') at++;
  return at === glob.length;
}

export function matchesAny(globs: readonly string[], name: string): boolean {
  for (const glob of globs) if (matchesGlob(glob, name)) return true;
  return false;
}

/** The glob that matches this name alone, even if a server has named a tool `*`. */
export function escapeGlob(name: string): string {
  return name.replace(/[*?\\]/g, '\\$&');
}
