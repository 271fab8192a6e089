// The namespaces that an apply creates before it plans, as under `--create-namespace`.
import type { Context } from '../../../../src/index.js';
import { Kubernetes } from '../../client/kubernetes.js';

const finders = new WeakMap<Kubernetes, () => Promise<readonly string[]>>();

/** `findMissing` gives those that do not exist yet. */
export function expectNamespaces(
  connection: Kubernetes,
  findMissing: () => Promise<readonly string[]>,
): void {
  finders.set(connection, findMissing);
}

/** Whether the apply will create this namespace. The first call of a plan tells of all such. */
export async function isNamespaceToCome(ctx: Context, name: string | undefined): Promise<boolean> {
  const findMissing = finders.get(ctx.use(Kubernetes));
  if (!findMissing || ctx.phase !== 'plan') return false;
  const missing = await ctx.share('kubernetes namespaces to come', async () => {
    const names = await findMissing();
    for (const one of names)
      ctx.notice(`The namespace ${one} will be created. The stack will never delete it.`);
    return names;
  });
  return name !== undefined && missing.includes(name);
}
