// What the update of a user can bring into being, so that a plan need not allow for anything else.
import { isKnown, type ChangeSet, type Context } from '../../../src/index.js';
import { addressOf, realPathOf } from '../system/host.js';
import { keyFileAddresses, type KeyHolder } from './keys/authorized-keys.js';

/** The tools keep the last version of each under its name and a dash. */
const ACCOUNT_FILES = ['passwd', 'shadow', 'group', 'gshadow'].flatMap((name) => [
  `/etc/${name}`,
  `/etc/${name}-`,
]);

/**
 * Tells whether an address is of a file that the update may write, a part of one, or a directory
 * above one. Undefined if that cannot be told, as for a new user, who gets a copy of /etc/skel.
 */
export async function reachOfUpdate(
  ctx: Context,
  user: KeyHolder,
  changes: ChangeSet<KeyHolder>,
): Promise<((address: string) => boolean) | undefined> {
  if (!changes.actual || !isKnown([user.home, user.authorizedKeys])) return undefined;
  const real = await Promise.all(
    ACCOUNT_FILES.map((path) => realPathOf(ctx, path, { follow: true })),
  );
  const written = [
    ...real.map((path) => addressOf(ctx, path)),
    ...(await keyFileAddresses(ctx, user)),
  ];
  return (address) =>
    written.some((one) => `${one}/`.startsWith(`${address}/`) || address.startsWith(`${one}#`));
}
