// This module gives the questions that commands ask at a terminal.
import { updateSettings } from '@clack/prompts';

// Ctrl-D ends the input, so a question that it did not cancel would never be answered.
updateSettings({ aliases: { '\x04': 'cancel' } });

export { confirm, isCancel, password } from '@clack/prompts';
