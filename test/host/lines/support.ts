import { apply, loadPlan, plan } from '../../../src/index.js';
import { assertPlan } from '../../../src/testing/index.js';
import { Directory, Line } from '../../../tasks/host/index.js';
import { scratchHost } from '../../support/host.js';

export const SSHD = '/etc/ssh/sshd_config';
export const SSH = '/home/u/.ssh/config';

/** A scratch root with one file. A task is its props, with its `name` and `options` if it needs them. */
export function fileWith(path: string, text?: string | Buffer) {
  const host = scratchHost();
  if (text !== undefined) host.put(path, text);
  const stack = (...tasks) =>
    host.stack((s) => {
      // Nothing is pruned from an empty stack.
      if (tasks.length === 0) s.add(Directory, '/');
      tasks.forEach(({ name, options, ...props }, i) =>
        s.add(Line, name ?? `l${i}`, { path, ...props }, options),
      );
    });
  return {
    host,
    stack,
    read: () => host.read(path),
    put: (contents: string) => host.put(path, contents),
    plan: (...tasks) => plan(stack(...tasks), { prune: true }),
    /** Applies a saved plan with prune, asserts that the next is empty, and returns the text. */
    async converge(...tasks) {
      const saved = (await plan(stack(...tasks), { prune: true })).serialize();
      await apply(await loadPlan(stack(...tasks), saved));
      assertPlan(await plan(stack(...tasks), { prune: true }), {});
      return host.read(path);
    },
  };
}

/** `a|b` as the lines of a file. */
export const text = (lines: string) => (lines === '' ? '' : `${lines.replaceAll('|', '\n')}\n`);
