/** The shell line that publishes a local server. The token is in a variable, which other users cannot see. */
export function writeConnectLine(origin: string, token: string): string {
  // A shell would take the brackets of an IPv6 address for a pattern.
  const url = origin.includes('[') ? `"${origin}"` : origin;
  return `GATEHOUSE_TOKEN=${token} gatehouse connect --url ${url} -- COMMAND`;
}
