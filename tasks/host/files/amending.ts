// The order of a task that only amends a file. If it came before the package that ships the file, it
// would create that, and the package manager would keep it in place of its own.
import type { Task, TaskLookup } from '../../../src/index.js';
import { packagesOf } from '../accounts/account-makers.js';
import { normalizePath } from '../system/paths.js';

/** What an installation reads: the manager's settings and keys, and how it finds the mirror. */
const READ_TO_INSTALL =
  /^\/(?:etc\/(?:apt|dpkg|dnf|rpm|yum[^/]*|pki\/rpm-gpg|hosts|resolv\.conf|gai\.conf)|usr\/share\/keyrings|usr\/sbin\/policy-rc\.d)(?:\/|$)/;

/** Among those, the files that add-ons ship. */
const OF_ADD_ONS =
  /(?:unattended-upgrades|auto-upgrades|listchanges|\/automatic|\/yum-cron[^/]*|\/plugins\/[^/]+)(?:\.conf)?$/;

/** For `PREFER_AFTER`. `path` is as declared, so it may be an output. */
export function packagesBefore(stack: TaskLookup, task: Task, path: unknown): readonly Task[] {
  const packages = packagesOf(stack);
  if (packages.length === 0 || stack.isAbsent(task)) return [];
  const clean = typeof path === 'string' ? normalizePath(path) : '';
  return READ_TO_INSTALL.test(clean) && !OF_ADD_ONS.test(clean) ? [] : packages;
}
