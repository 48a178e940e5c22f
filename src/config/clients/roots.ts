// This module recognises the servers that learn their folders from a client's roots. A shared server gets no roots,
// so they would have no folder to work in.
import type { Table } from '../table.js';

const FILESYSTEM_SERVER = /server-filesystem(?:@[^/]*|[/\\]dist[/\\]index\.js)?$/;
const OPEN_PROJECT = /^(?:\.\/?|\$\{workspace(?:Folder|Root)\})$/;

/** `hasWorkspace` says that the entry is for one project, whose folder the import keeps. */
export function takesFoldersFromRoots(entry: Table, hasWorkspace: boolean): boolean {
  const words = [entry.get('command'), entry.get('args') ?? []].flat().join(' ').trim().split(/\s+/);
  // This is the switch of rust-mcp-filesystem.
  if (words.includes('--enable-roots')) return true;
  const at = words.findLastIndex((word) => FILESYSTEM_SERVER.test(word));
  // Roots replace the folders in its arguments, so an entry that names its own stays confined to them.
  return at >= 0 && words.slice(at + 1).every((folder) => !hasWorkspace && OPEN_PROJECT.test(folder));
}
