import { readlinkSync } from 'node:fs';
import {
  field,
  resource,
  t,
  Task,
  task,
  TrueupError,
  type ChangeSet,
  type Context,
  type Default,
  type Found,
  type Resource,
  type TaskLookup,
} from '../../../src/index.js';
import { createFile, removeFile, replaceFile, replaceLink } from '../system/disk.js';
import { File } from '../files/file.js';
import { addressOf, Host } from '../system/host.js';
import { invalid, refuseIfNeeded, refuseRemovals } from '../system/errors.js';
import { Package } from '../packages/package.js';
import { PathTask } from '../files/path-task.js';
import { fileTypeOf, occupied, statOf } from '../system/paths.js';
import {
  activeState,
  control,
  daemonReload,
  isTemplate,
  needsDaemonReload,
  startedBefore,
  templateOf,
  UNIT_DIR,
  unitFileState,
  VENDOR_DIRS,
} from './systemctl.js';
import { User } from '../accounts/user.js';

/** Units in these states are started by something else, and cannot be enabled or disabled. */
const CANNOT_BE_ENABLED = ['static', 'indirect', 'generated', 'transient', 'alias'];
const RUNNING = ['active', 'reloading', 'refreshing'];
const SUFFIX = /\.(service|socket|timer|path|mount|automount|swap|target|slice)$/;

/** A systemd unit. A name without a suffix means `NAME.service`. */
@task('host.Service')
export class Service extends Task {
  /** The contents of its file in /etc/systemd/system. A change restarts it, if it is running. */
  @field(t.resource) unit?: Resource;
  /** Whether it starts at boot. */
  @field(t.boolean) enabled?: boolean;
  /** Whether it is active now. */
  @field(t.boolean) running?: boolean;
  /** What a refresh does, if it is running. */
  @field(t.enum(['restart', 'reload']), { setting: true }) refresh: Default<'restart' | 'reload'> =
    'restart';

  /** What `is-enabled` and `is-active` last said. */
  #state: string | undefined;
  #active: string | undefined;
  #justStarted = false;

  get #id(): string {
    if (/^\w[\w:.@\\-]*$/.test(this.name))
      return SUFFIX.test(this.name) ? this.name : `${this.name}.service`;
    throw new TrueupError(
      'INVALID_VALUE',
      `${JSON.stringify(this.name)} is not the name of a unit.`,
    );
  }

  #file(ctx: Context, dir = UNIT_DIR, id = this.#id): Promise<string> {
    return ctx.use(Host).resolve(ctx, `${dir}/${id}`);
  }

  override findDependencies(stack: TaskLookup): Task[] {
    const template = templateOf(this.#id);
    const names = [this.#id, template];
    const files = [UNIT_DIR, ...VENDOR_DIRS].flatMap((dir) =>
      names.map((name) => `${dir}/${name}`),
    );
    const isUnitFile = ({ name }: Task): boolean =>
      name.includes('/systemd/') &&
      files.some((file) => name === file || name.startsWith(`${file}.d/`));
    const duplicate = stack.get(File, `${UNIT_DIR}/${this.#id}`);
    if (this.unit && duplicate?.contents)
      throw invalid(`A File task declares ${duplicate.name} too.`, 'Keep either that or unit.');
    const all = [
      ...stack.all(Package),
      ...stack.all(User),
      ...stack.all(PathTask).filter(isUnitFile),
      ...(template === this.#id ? [] : stack.all(Service).filter((one) => one.#id === template)),
    ];
    return all.filter((other) => stack.isAbsent(this) || !stack.isAbsent(other));
  }

  override async locate(ctx: Context): Promise<string> {
    return `${addressOf(await this.#file(ctx))}#unit`;
  }

  /** The unit's file: its own or its template's, or else one that is shipped for either. */
  override async findNeeds(ctx: Context): Promise<string[]> {
    const ids = this.unit ? [this.#id] : [...new Set([this.#id, templateOf(this.#id)])];
    const needs = ids.map(async (id) => {
      const vendorFiles = this.unit ? [] : await this.#vendorFiles(ctx, id);
      if (vendorFiles.length === 0) return [addressOf(await this.#file(ctx, UNIT_DIR, id))];
      return vendorFiles.flatMap((file) => [addressOf(file), `${addressOf(file)}#shipped`]);
    });
    return (await Promise.all(needs)).flat();
  }

  async #vendorFiles(ctx: Context, id = this.#id): Promise<string[]> {
    return (await Promise.all(VENDOR_DIRS.map((dir) => this.#file(ctx, dir, id)))).filter(statOf);
  }

  async find(ctx: Context): Promise<Found<Service> | undefined> {
    const state = (this.#state = await unitFileState(ctx, this.#id));
    // A task before it may bring the unit, and with it any state.
    if (state === undefined && !this.unit && ctx.provisional)
      throw new TrueupError('UNKNOWN_VALUE', 'Its unit is not there yet.');
    if (state === undefined) return undefined;
    const file = await this.#file(ctx);
    const active = (this.#active = await activeState(ctx, this.#id));
    // An activating unit, as in a crash loop, is neither running nor stopped, so it always differs.
    const running =
      active === 'activating' ? this.running === false : RUNNING.includes(active ?? '');
    return {
      unit: statOf(file)?.isFile() ? resource.file(file) : undefined,
      enabled: state === 'enabled',
      running: active === undefined ? undefined : running,
    };
  }

  override async checkChanges(ctx: Context, changes: ChangeSet<Service>): Promise<void> {
    refuseRemovals(changes);
    if (this.running === true && isTemplate(this.#id))
      throw invalid('A template cannot run.', 'Declare an instance of it, such as app@main.');
    if (changes.has('enabled') && CANNOT_BE_ENABLED.includes(this.#state ?? '')) {
      ctx.notice(`The unit is ${this.#state}, so it cannot be enabled or disabled.`);
      changes.drop('enabled');
    }
    const hasSystemd = changes.actual
      ? changes.actual.running !== undefined
      : (await activeState(ctx, this.#id)) !== undefined;
    if (changes.has('running') && !hasSystemd) {
      ctx.notice('No systemd is running for this host, so it is neither started nor stopped.');
      changes.drop('running');
    }
    if (!ctx.provisional) await this.#refuseImpossible(ctx, changes);
    if (
      this.unit &&
      changes.actual?.running &&
      !changes.has('unit') &&
      (await this.#runsOutdatedUnit(ctx))
    )
      changes.add({ path: 'unit', reason: 'systemd has not loaded the latest one' });
  }

  async #refuseImpossible(ctx: Context, changes: ChangeSet<Service>): Promise<void> {
    if (!changes.actual && !this.unit) {
      throw new TrueupError('NOT_FOUND', `The host has no unit ${this.#id}.`, {
        hint: 'Correct the name, declare its package, or give its unit.',
      });
    }
    const { unit, enabled, running } = changes.values;
    const stats = statOf(await this.#file(ctx));
    // An empty unit file also masks a unit. Writing the declared contents ends that.
    const unmaskedByWrite = unit && this.#state === 'masked' && stats?.isFile();
    if (this.#state?.startsWith('masked') && (unit || enabled || running) && !unmaskedByWrite) {
      throw new TrueupError('OCCUPIED', `The unit ${this.#id} is masked.`, {
        hint: `If it is meant to run, run systemctl unmask ${this.#id}.`,
      });
    }
    if (unit && stats && !stats.isFile())
      throw occupied(`${UNIT_DIR}/${this.#id} is a ${fileTypeOf(stats)}.`);
  }

  /** Whether an earlier run wrote the unit file, but ended before it restarted the unit. */
  async #runsOutdatedUnit(ctx: Context): Promise<boolean> {
    if (!(await needsDaemonReload(ctx, this.#id))) return false;
    return startedBefore(ctx, this.#id, statOf(await this.#file(ctx))?.mtimeMs ?? 0);
  }

  async apply(ctx: Context, changes: ChangeSet<Service>): Promise<void> {
    const newUnit = this.unit && changes.has('unit') ? this.unit : undefined;
    const write = changes.actual?.unit ? replaceFile : createFile;
    if (newUnit)
      await write(ctx, await this.#file(ctx), newUnit.stream(ctx.signal), {
        mode: changes.isSecret('unit') ? 0o600 : 0o644,
      });
    let writtenAt = performance.now();
    const now = await this.find(ctx);
    const cannotBeEnabled = CANNOT_BE_ENABLED.includes(this.#state ?? '');
    if (this.enabled !== undefined && this.enabled !== now?.enabled && !cannotBeEnabled) {
      await (this.enabled ? control(ctx, 'enable', this.#id) : this.#disable(ctx));
      writtenAt = performance.now();
    }
    if (now?.running === undefined) return;
    if (newUnit || (await needsDaemonReload(ctx, this.#id))) await daemonReload(ctx, writtenAt);
    if (!(this.running ?? now.running)) {
      if (now.running) await control(ctx, 'stop', this.#id);
    } else if (newUnit || !now.running) {
      // `start` would join a start that is under way, which uses the old unit file, so restart.
      const underWay = now.running || this.#active === 'activating';
      await control(ctx, underWay && newUnit ? 'restart' : 'start', this.#id);
      this.#justStarted = !underWay || newUnit !== undefined;
    }
  }

  /**
   * `systemctl disable` also removes the link to a unit that lies elsewhere, so that is put back.
   */
  async #disable(ctx: Context): Promise<void> {
    const file = await this.#file(ctx);
    const target = statOf(file)?.isSymbolicLink() ? readlinkSync(file) : undefined;
    await control(ctx, 'disable', this.#id);
    if (target === undefined || statOf(file)) return;
    await replaceLink(ctx, file, target, {});
    if (this.#active !== undefined) await daemonReload(ctx);
  }

  override async onRefresh(ctx: Context): Promise<void> {
    const running = (await this.find(ctx))?.running;
    if (running === undefined || this.#justStarted) return;
    if (await needsDaemonReload(ctx, this.#id)) await daemonReload(ctx);
    if (running) await control(ctx, this.refresh, this.#id);
  }

  override async checkDelete(ctx: Context, { unit }: Found<Service>): Promise<void> {
    refuseIfNeeded(ctx.neededBy(addressOf(await this.#file(ctx))));
    if (unit && (await this.#vendorFiles(ctx)).length === 0) return;
    throw new TrueupError('DELETE_REFUSED', 'It is a unit that a package ships.', {
      hint: 'Declare { enabled: false, running: false }, or remove the package.',
    });
  }

  override async delete(ctx: Context): Promise<void> {
    const now = await this.find(ctx);
    if (now?.running || this.#active === 'activating') await control(ctx, 'stop', this.#id);
    if (now?.enabled) await control(ctx, 'disable', this.#id);
    await removeFile(ctx, await this.#file(ctx));
    if (now?.running !== undefined) await daemonReload(ctx);
  }
}
