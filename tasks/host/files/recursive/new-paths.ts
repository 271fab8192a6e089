// A recursive directory is applied before the tasks in it, so what those create follows its rule then.
import { posix } from 'node:path';
import { isKnown, type Context } from '../../../../src/index.js';
import { machineOf } from '../../system/host.js';
import { permissionsFor } from '../find-path.js';
import type { TreeRule } from './rules.js';
import { declaredBelow } from './spared-paths.js';
import { mountPoints } from './walk.js';
import { wantedOf } from './wanted.js';

export async function applyToPath(ctx: Context, rule: TreeRule, path: string): Promise<void> {
  const { top, owner, group, mode } = rule;
  if (rule.isReadOnly || !isKnown([owner, group, mode])) return;
  const machine = machineOf(ctx);
  const [entry, ids, declared, mounts] = await Promise.all([
    machine.stat(path),
    permissionsFor(ctx, rule),
    declaredBelow(ctx, top, rule.declared),
    mountPoints(ctx),
  ]);
  for (let at = path; at !== top; at = posix.dirname(at)) if (mounts.has(at)) return;
  const tasks = declared.filter((one) => one.path === path);
  if (!entry || tasks.length === 0 || (entry.type !== 'directory' && entry.links > 1)) return;
  const wanted = wantedOf(entry, { ...ids, mode }, tasks[0]!.name, tasks);
  if (wanted) await machine.setAttributes(ctx, path, wanted, entry);
}
