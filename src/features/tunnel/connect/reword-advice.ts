/** The supervisor advises keys of the config, which `connect` does not read. */
const OWN_ADVICE = [
  ['raise "startupTimeoutMs"', 'raise GATEHOUSE_STARTUP_TIMEOUT_MS'],
  ['Put its arguments in "args"', 'Write its arguments outside the quotes'],
  ['correct "cwd"', 'run this in another folder'],
  ['Set "isolation": "grant" for this server in Gatehouse', 'Run this with --isolation grant'],
] as const;

export function rewordAdvice(message: string): string {
  return OWN_ADVICE.reduce((text, [theirs, ours]) => text.replace(theirs, ours), message);
}
