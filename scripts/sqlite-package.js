// Scripts and tests must open a database with the package that the gateway uses. See src/platform/installation-paths.ts.
export const SQLITE_PACKAGE = Number(process.versions.napi) >= 10 ? 'better-sqlite3-13' : 'better-sqlite3';
