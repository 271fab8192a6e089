import { printable } from '../../core/text.js';
import { unlock } from '../../engine/unlock.js';
import type { Invocation } from '../command.js';
import { cancelledError, loadStackOrManifests } from '../run-setup.js';

export async function run(invocation: Invocation): Promise<number> {
  const { command, terminal } = invocation;
  terminal.requireTerminalOrYes(command);
  const stack = await loadStackOrManifests(invocation);
  let agreed = true;
  const confirm = async (holder: string): Promise<boolean> =>
    (agreed = await terminal.confirm(`Remove the lock held by ${printable(holder)}?`));
  const holder = await unlock(stack, { confirm });
  if (!agreed) throw cancelledError();
  terminal.text(
    holder
      ? `Removed the lock held by ${printable(holder)}.`
      : `The stack ${stack.name} is not locked.`,
  );
  terminal.json({ stack: stack.name, holder: holder ?? null });
  return 0;
}
