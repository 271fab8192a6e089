import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import {
  field,
  FIND_HOLDINGS,
  isKnown,
  resource,
  t,
  type Task,
  task,
  TrueupError,
  type ChangeSet,
  type Context,
  type Default,
  type Found,
  type Holding,
  type TaskLookup,
} from '../../../src/index.js';
import { mayGainAccounts, noteAccountMakers } from '../accounts/account-makers.js';
import { account, nameOf, type Account } from '../accounts/database.js';
import {
  describeMember,
  isInside,
  MANIFEST,
  readManifest,
  UnpackingTask,
} from './archive-manifest.js';
import { removeFile } from '../system/disk.js';
import { addressOf, Host, hostCache } from '../system/host.js';
import { invalid, refuseRemovals } from '../system/errors.js';
import { accountTasksFor, nearestDeclared, needsOfPath, permissionsFor } from './path-task.js';
import { holdingsOfPath, looksAhead, openRouteTo, routeTo } from './routes.js';
import { appeared, cleanPath, statOf } from '../system/paths.js';
import { removeMembers, unpack } from './unpack.js';

const digest = t.custom({
  name: 'sha256',
  canonical(value: unknown): string {
    if (typeof value === 'string' && /^[0-9a-f]{64}$/i.test(value)) return value.toLowerCase();
    throw new Error('must be 64 hex digits');
  },
});

/** A tar.gz archive, unpacked into the folder that the task is named for. */
@task('host.Archive')
export class Archive extends UnpackingTask {
  static override readonly sideEffects: boolean = true;

  /** An http(s) URL, or a file on this machine. It is read only to be unpacked. */
  @field(t.string, { required: true, setting: true }) source!: string;
  /** The digest of the archive, in hex. Nothing is unpacked unless it matches. */
  @field(digest, { required: true }) sha256!: string;
  /** How many leading directories to take off each path. */
  @field(t.integer) strip: Default<number> = 0;
  /** Paths below the folder to leave to others, such as a file that a `File` task declares. */
  @field(t.set(t.string)) exclude: Default<string[]> = [];
  /** The owner of all that is unpacked. */
  @field(account) owner?: Account;
  /** The group of all that is unpacked. */
  @field(account) group?: Account;

  /** Whether it was located as the host will be. */
  #ahead = false;

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    const path = cleanPath(this.name);
    if (this.owner !== undefined || this.group !== undefined) noteAccountMakers(stack, this);
    return [nearestDeclared(stack, path), ...accountTasksFor(stack, this, path)];
  }

  async #folder(ctx: Context): Promise<string> {
    const cache = await hostCache(ctx);
    return looksAhead(ctx, cache)
      ? dirname(openRouteTo(ctx, cache, this.#manifestPath).real)
      : ctx.use(Host).resolveWith(ctx, cache, this.name, true);
  }

  get #manifestPath(): string {
    return join(cleanPath(this.name), MANIFEST);
  }

  override async locate(ctx: Context): Promise<string> {
    this.#ahead = ctx.provisional;
    return addressOf(openRouteTo(ctx, await hostCache(ctx), this.#manifestPath).real);
  }

  override [FIND_HOLDINGS](ctx: Context): Promise<Holding[]> {
    return holdingsOfPath(ctx, this.#manifestPath, { ahead: this.#ahead });
  }

  override async findNeeds(ctx: Context): Promise<string[]> {
    const route = routeTo(ctx, await hostCache(ctx), this.#manifestPath, { ahead: true });
    const folder = dirname(route.real);
    const manifest = route.isNew || route.obstacle ? undefined : readManifest(folder);
    const { entries = [], found = [] } = manifest ?? {};
    const members = [...entries, ...found].map(([path]) => addressOf(join(folder, path)));
    return [...members, ...(await needsOfPath(ctx, this.#manifestPath, this))];
  }

  async find(ctx: Context): Promise<Found<Archive> | undefined> {
    if (routeTo(ctx, await hostCache(ctx), this.#manifestPath).isNew) return undefined;
    const folder = await this.#folder(ctx);
    const manifest = readManifest(folder);
    const stats = manifest && statOf(join(folder, MANIFEST));
    if (!manifest || !stats) return undefined;
    const [owner, group] = [
      await nameOf(ctx, 'passwd', stats.uid, this.owner),
      await nameOf(ctx, 'group', stats.gid, this.group),
    ];
    return {
      sha256: manifest.sha256,
      strip: manifest.strip,
      exclude: [...manifest.exclude],
      owner,
      group,
    };
  }

  /** Every unpacked file is read, so that one that was edited or removed shows as drift. */
  override async checkChanges(ctx: Context, changes: ChangeSet<Archive>): Promise<void> {
    if (
      changes.changed &&
      !mayGainAccounts(ctx, this, this.#ahead) &&
      isKnown([this.owner, this.group])
    )
      await permissionsFor(ctx, this);
    refuseRemovals(changes);
    const outside = [...(changes.values.exclude ?? [])].find(
      (path) => typeof path === 'string' && !isInside(path),
    );
    if (outside !== undefined)
      throw invalid(
        `exclude holds ${JSON.stringify(outside)}.`,
        'Give paths below the folder, such as etc/app.conf.',
      );
    if (!changes.changed) await this.#checkFiles(ctx, changes);
    const local = typeof this.source === 'string' && !/^https?:/i.test(this.source);
    if (changes.changed && local && !ctx.provisional && !existsSync(this.source)) {
      throw new TrueupError('RESOURCE_UNREADABLE', `There is no file ${this.source} to unpack.`, {
        hint: 'Correct source.',
      });
    }
  }

  async #checkFiles(ctx: Context, changes: ChangeSet<Archive>): Promise<void> {
    const folder = await this.#folder(ctx);
    const { entries = [], found = [] } = readManifest(folder) ?? {};
    const manifestStats = statOf(join(folder, MANIFEST));
    for (const [index, [path, expected]] of [...entries, ...found].entries()) {
      const actual = await describeMember(folder, path);
      const at = `files[${JSON.stringify(path)}]`;
      const stats =
        actual === expected && index < entries.length && actual !== 'directory'
          ? statOf(join(folder, path))
          : undefined;
      const ownerChanged =
        stats &&
        ((this.owner !== undefined && stats.uid !== manifestStats?.uid) ||
          (this.group !== undefined && stats.gid !== manifestStats?.gid));
      if (actual !== expected)
        changes.add({ path: at, actual, expected, reason: 'not as it was unpacked' });
      else if (ownerChanged)
        changes.add({
          path: at,
          actual: `${stats.uid}:${stats.gid}`,
          expected: `${manifestStats?.uid}:${manifestStats?.gid}`,
          reason: 'its owner has changed',
        });
    }
  }

  async apply(ctx: Context, { actual, merged }: ChangeSet<Archive>): Promise<void> {
    const folder = await this.#folder(ctx);
    const wanted = {
      sha256: digest.canonical(merged.sha256),
      strip: merged.strip ?? 0,
      exclude: [...(merged.exclude ?? [])],
    };
    const owner = await permissionsFor(
      ctx,
      this,
      undefined,
      statOf(folder) && statOf(join(folder, MANIFEST)),
    );
    // Unpack a private copy, so that the source cannot change after its digest is checked.
    const dir = mkdtempSync(join(tmpdir(), 'trueup-archive-'));
    try {
      await this.#fetch(ctx, join(dir, 'archive'), wanted.sha256);
      if (!actual && readManifest(folder)) throw appeared(join(folder, MANIFEST));
      await unpack(ctx, join(dir, 'archive'), folder, wanted, { uid: owner.uid, gid: owner.gid });
    } finally {
      rmSync(dir, { recursive: true });
    }
  }

  async #fetch(ctx: Context, file: string, sha256: string): Promise<void> {
    const source = /^https?:/i.test(this.source)
      ? resource.url(this.source)
      : resource.file(this.source);
    const hash = createHash('sha256');
    async function* hashed(): AsyncIterable<Uint8Array> {
      for await (const chunk of source.stream(ctx.signal)) yield (hash.update(chunk), chunk);
    }
    await pipeline(hashed, createWriteStream(file));
    const actual = hash.digest('hex');
    if (actual === sha256) return;
    throw new TrueupError(
      'RESOURCE_UNREADABLE',
      `The source has the SHA-256 ${actual}, not the declared ${sha256}.`,
      {
        hint: 'Nothing was unpacked. Check both against what the publisher states.',
      },
    );
  }

  override async delete(ctx: Context): Promise<void> {
    const folder = await this.#folder(ctx);
    await removeMembers(ctx, folder, readManifest(folder)?.entries ?? []);
    await removeFile(ctx, join(folder, MANIFEST));
  }
}
