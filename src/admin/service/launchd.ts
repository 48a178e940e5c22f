// This module runs the gateway as a launchd agent.
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { dataRoot, type Environment, homeDir } from '../../config/paths.js';
import { makeFolder } from '../../platform/folders.js';
import { runTool, type ServiceDefinition, type ServiceManager } from './manager.js';

const LABEL = 'gatehouse';
const POLL_MS = 200;

export function createLaunchd(env: Environment): ServiceManager {
  const file = join(homeDir(env), 'Library', 'LaunchAgents', `${LABEL}.plist`);
  // The log has approval codes, and this folder is private.
  const log = join(dataRoot(env), 'service.log');
  const domain = `gui/${process.getuid?.()}`;
  const launchctl = (...args: string[]) => runTool(env, 'launchctl', ...args);
  const describe = () => launchctl('print', `${domain}/${LABEL}`).catch(() => undefined);

  async function stop(): Promise<void> {
    if ((await describe()) !== undefined) await launchctl('bootout', `${domain}/${LABEL}`);
    // The agent stays loaded until the gateway has finished its calls.
    while ((await describe()) !== undefined) await sleep(POLL_MS);
  }

  return {
    name: 'launchd',
    file,
    files: [file],
    logCommand: `tail -f "${log}"`,
    render: (definition) => [renderAgent(definition, log)],
    quote,
    probe: () => launchctl('print-disabled', domain),
    async start() {
      await stop();
      makeFolder(dataRoot(env), 0o700);
      await launchctl('bootstrap', domain, file);
    },
    stop,
    isRunning: async () => /^\s*pid = \d/m.test((await describe()) ?? ''),
    readLog: () => readFile(log, 'utf8'),
    listAdvice: () => ['It runs while you are logged in.'],
  };
}

function renderAgent({ command, path, variables }: ServiceDefinition, log: string): string {
  const pairs = Object.entries({ PATH: path, ...variables }).map(
    ([name, value]) => `<key>${escapeXML(name)}</key>${quote(value)}`,
  );
  return `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${quote(LABEL)}
  <key>ProgramArguments</key>
  <array>
    ${command.map(quote).join('\n    ')}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
    ${pairs.join('\n    ')}
  </dict>
  <key>StandardOutPath</key>${quote(log)}
  <key>StandardErrorPath</key>${quote(log)}
  <key>KeepAlive</key><true/>
  <key>ExitTimeOut</key><integer>45</integer>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
`;
}

function quote(text: string): string {
  return `<string>${escapeXML(text)}</string>`;
}

function escapeXML(text: string): string {
  return text.replace(/[&<>\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}
