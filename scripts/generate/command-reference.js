// This module writes the commands in docs/reference/commands.md, from the definitions that also give `--help`.
import { code, table } from './markdown.js';

/** These add to a command's help what is too detailed for the terminal. */
const NOTES = {
  serve: 'On SQLite, only one `serve` can run for each data folder.',
  status: 'It also shows the store, and the parts of the saved config that are not in force.',
  login: 'The QR code goes to stderr.',
  check: 'It exits with 2 if the file or any entry is faulty.',
  'tunnels create': 'The token is the only thing on stdout.',
  'tunnels list': 'Each is `online`, `offline` or `disabled`. All are offline while the gateway is stopped.',
  connect: 'It reads no config and no data folder.',
  forward: 'It reads no config and no data folder.',
  'tokens create': 'The token is the only thing on stdout. One user never has the same name twice.',
  'tokens list': "The list has every user's tokens.",
  'grants revoke': 'The revocation holds from the next request on, and ends open calls too.',
  backup: 'It works on SQLite only.',
  restore: 'It works on SQLite only.',
};

export function describeCommands(program) {
  const commands = listCommands(program, []);
  const unknown = Object.keys(NOTES).find((name) => !commands.some(([path]) => path.join(' ') === name));
  if (unknown) throw new Error(`There is a note for "${unknown}", but no such command.`);
  const contents = program.commands.map((command) => [
    `[${code(command.name())}](#gatehouse-${command.name()})`,
    escapeMarkdown(command.description()),
  ]);
  return {
    contents: table(['Command', 'What it does'], contents),
    globalOptions: optionTable(program.createHelp().visibleOptions(program)),
    commands: commands.map(describeCommand).join('\n\n'),
  };
}

function listCommands(parent, path) {
  return parent.commands.flatMap((command) => {
    const own = [...path, command.name()];
    return [[own, command], ...listCommands(command, own)];
  });
}

function describeCommand([path, command]) {
  const name = path.join(' ');
  const options = command.options.filter(({ hidden }) => !hidden);
  const moreHelp = readAddedHelp(command);
  return [
    `${'#'.repeat(path.length + 1)} gatehouse ${name}`,
    [escapeMarkdown(command.description()), NOTES[name]].filter(Boolean).join(' '),
    command.commands.length === 0 && `\`\`\`text\ngatehouse ${name} ${command.usage()}\n\`\`\``,
    options.length > 0 && optionTable(options),
    moreHelp && `\`\`\`text\n${moreHelp}\n\`\`\``,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function optionTable(options) {
  const rows = options.map(({ flags, description, mandatory }) => [
    code(flags),
    escapeMarkdown(description) + (mandatory ? ' (required)' : ''),
  ]);
  return table(['Option', 'Meaning'], rows);
}

/** Returns what `--help` prints after the options. */
function readAddedHelp(command) {
  let help = '';
  command.configureOutput({
    writeOut: (text) => {
      help += text;
    },
  });
  command.outputHelp();
  return help.slice(command.helpInformation().length).trim();
}

/** Help is plain text, in which `<port>` is no HTML tag and `$` starts no formula. */
function escapeMarkdown(text) {
  return text.replace(/[<*$]/g, '\\$&');
}
