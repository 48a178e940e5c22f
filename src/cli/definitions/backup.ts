// This module defines the commands that back up, restore and move the store.
import { type Command, Option } from 'commander';
import type { Action } from '../support/action.js';

export function defineBackupCommands(program: Command, action: Action): void {
  program
    .command('backup <file>')
    .description(
      'Copy the database, the key and the config into one private file. The gateway may be running.',
    )
    .addOption(
      new Option(
        '--passphrase',
        'encrypt it with a passphrase, which is asked for or read from stdin',
      ).conflicts('recipient'),
    )
    .option(
      '--recipient <key>',
      'encrypt it to a public age key; may be repeated',
      (key, earlier: string[] = []) => [...earlier, key],
    )
    .option('--json', 'print one JSON object')
    .addHelpText('after', '\nThe file replaces an earlier backup, and no other file.')
    .action(action(async () => (await import('../commands/backup.js')).backup));

  program
    .command('migrate-store')
    .description('Move everything from SQLite to an empty PostgreSQL database. The gateway must be stopped.')
    .option('--to <url>', 'the database (default: GATEHOUSE_DATABASE_URL, which other users cannot see)')
    .action(action(async () => (await import('../commands/migrate-store.js')).migrateStore));

  program
    .command('restore <file>')
    .description('Put a backup in place, and keep what it replaces. The gateway must be stopped.')
    .option('--undo-revocations', 'also bring back the access that was ended or narrowed after the backup')
    .option('--identity <file>', 'the private age key, for a backup that is encrypted to a recipient')
    .addHelpText('after', '\nThe config goes to --config. A passphrase is asked for, or read from stdin.')
    // `action` would load the config, which may be missing, or be what needs restoring.
    .action(async (file: string, _options, command: Command) =>
      (await import('../commands/backup.js')).restore(file, command.optsWithGlobals()),
    );
}
