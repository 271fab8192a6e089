import { listSome, printable } from '../../core/text.js';
import { forget } from '../../engine/forget.js';
import type { Invocation } from '../command.js';
import { cancelledError, loadStackOrManifests } from '../run-setup.js';

export async function run(invocation: Invocation): Promise<number> {
  const { command, args: patterns, flags, terminal } = invocation;
  terminal.requireTerminalOrYes(command);
  const stack = await loadStackOrManifests(invocation);
  const confirm = (keys: readonly string[]): Promise<boolean> =>
    terminal.confirm(`Forget ${printable(listSome(keys, 20))}?`);
  const forgotten = await forget(stack, patterns, { confirm, lockTimeout: flags.lockTimeout });
  if (forgotten.length === 0) throw cancelledError();
  terminal.text(forgotten.map((key) => `Forgot ${printable(key)}`).join('\n'));
  terminal.json({ stack: stack.name, forgotten });
  return 0;
}
