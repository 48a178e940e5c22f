// `gatehouse completion` prints a shell's completion script, and answers that script's questions.
import type { Command } from 'commander';

/** Each script asks the installed command, so it stays right after an upgrade. Without a match, files are offered. */
const SCRIPTS: Readonly<Record<string, string>> = {
  bash: `_gatehouse() {
  COMPREPLY=($(compgen -W "$(gatehouse completion bash --after "\${COMP_WORDS[*]:0:COMP_CWORD}")" -- "\${COMP_WORDS[COMP_CWORD]}"))
}
complete -o default -F _gatehouse gatehouse`,
  zsh: `_gatehouse() {
  compadd -- $(gatehouse completion zsh --after "\${words[1,CURRENT-1]}") || _files
}
compdef _gatehouse gatehouse`,
  fish: `complete -c gatehouse -a '(gatehouse completion fish --after (commandline -opc | string join " "))'`,
};

export function complete(program: Command, shell: string, typed: string | undefined): void {
  const lines = typed === undefined ? [SCRIPTS[shell]] : listNextWords(program, typed.split(' ').slice(1));
  process.stdout.write(lines.map((line) => `${line}\n`).join(''));
}

function listNextWords(program: Command, words: readonly string[]): string[] {
  const command = words.reduce(
    (parent, word) => parent.commands.find((child) => child.name() === word) ?? parent,
    program,
  );
  const help = command.createHelp();
  const options = [...help.visibleOptions(command), ...help.visibleGlobalOptions(command)];
  const needsValue = options.some(({ long, required }) => required && long === words.at(-1));
  if (needsValue || words.includes('--')) return [];
  return [...command.commands.map((child) => child.name()), ...options.flatMap(({ long }) => long ?? [])];
}
