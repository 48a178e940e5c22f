// This module follows a JSON Pointer (RFC 6901) within one document.

/** What a local `$ref` such as `#/$defs/a` points at. Undefined if that is nothing, or the reference is malformed. */
export function followPointer(reference: string, root: object): unknown {
  try {
    const steps = decodeURIComponent(reference).split('/').slice(1);
    return steps.reduce<unknown>(
      (at, step) => (at as Record<string, unknown>)[step.replaceAll('~1', '/').replaceAll('~0', '~')],
      root,
    );
  } catch {
    return undefined;
  }
}
