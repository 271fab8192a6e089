import { splitPath, type ChangeSet, type Context } from '../../../../src/index.js';
import { listAt, textAt, valueAt, type Json } from '../../client/plain-data.js';
import { objectPathOf, type Layout } from '../layout.js';

/**
 * A secret in one container masks the whole list of them, so each new image gets a notice. It leaves
 * out the old image, since only of the new one would the run know that it is a secret.
 */
export function noteMaskedImages(
  ctx: Context,
  changes: ChangeSet<Json>,
  layout: Layout,
  declared: Json,
  live: Json | undefined,
): void {
  for (const { path } of changes.fields) {
    if (!/(^|\.)(initC|c)ontainers$/.test(path) || !changes.isSecret(path)) continue;
    const at = objectPathOf(layout, splitPath(path));
    for (const container of listAt(declared, ...at)) {
      const [name, image] = [textAt(container, 'name'), textAt(container, 'image')];
      const old = listAt(live, ...at).find((one) => valueAt(one, 'name') === name);
      if (name && image && image !== textAt(old, 'image'))
        ctx.notice(
          `Its containers hold a secret, and so are masked. The new image of ${name} is ${image}.`,
        );
    }
  }
}
