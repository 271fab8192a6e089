// What systemctl says of a unit. One process answers for all the units of a stack.
import type { Context } from '../../../src/index.js';
import { Host, machineOf, realPathOf } from '../system/host.js';
import type { ProgramResult } from '../system/machine.js';
import { programFailed } from '../system/programs.js';
import type { DeclaredUnits } from './declared-units.js';
import { systemctl, systemdVersion } from './systemctl.js';
import { fileNamesOf, isTemplate, isUnitId, UNIT_DIR } from './unit-names.js';

/** From this version on, systemctl is known to refuse to manage running units when it is given a root. */
const MIN_VERSION_FOR_ROOT = 252;

const NO_SYSTEMD = /cannot be used with --root|not been booted with systemd|Running in chroot/;

/** By unit. An error fails only the task that asks about that unit. */
type Answers = Map<string, string | Error | undefined>;
type Run = (...args: string[]) => Promise<ProgramResult>;
type Query = (run: Run, units: readonly string[]) => Promise<Answers>;

const linesOf = ({ stdout }: ProgramResult): string[] => stdout.split('\n').filter(Boolean);

/** systemctl answers in order, and stops at the first unit that it cannot answer for. */
async function inOrder(
  run: Run,
  args: readonly string[],
  units: readonly string[],
): Promise<Answers> {
  const answers: Answers = new Map();
  for (const rest = [...units]; rest.length > 0;) {
    const result = await run(...args, ...rest);
    if (NO_SYSTEMD.test(result.stderr)) break;
    // The error for an unreachable systemd also ends in "No such file or directory".
    const isMissing = /unit file state for .*: No such file or directory/.test(result.stderr);
    const lines = linesOf(result);
    const failure = isMissing ? undefined : programFailed(`systemctl ${args[0]}`, result);
    for (const [at, unit] of rest.splice(0, lines.length || 1).entries())
      answers.set(unit, lines[at] ?? failure);
  }
  return answers;
}

/** An init script answers out of turn, and may print more, so each is asked alone. */
async function scriptState(run: Run, unit: string): Promise<[string, string | Error]> {
  const result = await run('is-enabled', unit);
  return [unit, linesOf(result).at(-1) ?? programFailed('systemctl is-enabled', result)];
}

const fileStates: Query = async (run, units) => {
  if (units.length === 0) return new Map();
  const result = await run('is-enabled', ...units);
  const redirected = [...result.stderr.matchAll(/^(\S+) is not a native service/gm)];
  const scripts = units.filter((unit) => redirected.some((match) => match[1] === unit));
  if (scripts.length > 0) {
    const states = await Promise.all(scripts.map((unit) => scriptState(run, unit)));
    const natives = units.filter((unit) => !scripts.includes(unit));
    return new Map([...states, ...(await fileStates(run, natives))]);
  }
  const lines = linesOf(result);
  const answers: Answers = new Map(units.map((unit, at) => [unit, lines[at]]));
  const rest = units.slice(lines.length);
  if (rest.length === 0) return answers;
  if (!result.stderr.includes(`${rest[0]}: No such file or directory`))
    return new Map([...answers, ...(await inOrder(run, ['is-enabled'], rest))]);
  // Before version 253 it stops at a unit that is missing, so first leave out all such.
  rest.shift();
  if (rest.length === 0) return answers;
  const listing = await run(
    'list-unit-files',
    '--no-legend',
    '--full',
    ...rest.flatMap(fileNamesOf),
  );
  const listed = new Set(linesOf(listing).map((line) => line.split(' ')[0]));
  const failed = listing.status !== 0 && listing.stderr !== '';
  const present = rest.filter(
    (unit) => failed || fileNamesOf(unit).some((name) => listed.has(name)),
  );
  return new Map([...answers, ...(await inOrder(run, ['is-enabled'], present))]);
};

/** A template never runs, and systemd refuses to be asked about one. */
const activeStates: Query = async (run, units) => {
  const asked = units.filter((unit) => !isTemplate(unit));
  const answers = await inOrder(run, ['is-active'], asked.length > 0 ? asked : ['init.scope']);
  const [first] = answers.values();
  for (const unit of units.filter(isTemplate)) answers.set(unit, first && 'inactive');
  return answers;
};

/** Reads the state of one unit. A hook that writes gets fresh answers, and others share them. */
export class UnitQueries {
  constructor(
    private readonly ctx: Context,
    private readonly unit: string,
    private readonly declared?: DeclaredUnits,
  ) {}

  /** Those that will be asked about too. A stack can own only units that have a file of their own. */
  async #peers(): Promise<string[]> {
    if (this.declared) return [...this.declared.names];
    const own = await machineOf(this.ctx).list(
      await realPathOf(this.ctx, UNIT_DIR, { follow: true }),
    );
    return [...own].flatMap(([name, { type }]) => (type === 'file' && isUnitId(name) ? name : []));
  }

  async #ask(name: string, query: Query): Promise<string | undefined> {
    const { ctx, unit } = this;
    const runner =
      (signal: AbortSignal): Run =>
      (...args) =>
        systemctl(ctx, args, signal);
    const key = `host systemctl ${name} of ${this.declared ? 'declared' : 'own'} units`;
    const shared =
      ctx.phase === 'apply' || ctx.narrow
        ? undefined
        : await ctx.share(key, async (signal) => {
            const units = await this.#peers();
            return { units: new Set(units), answers: await query(runner(signal), units) };
          });
    const answers = shared?.units.has(unit)
      ? shared.answers
      : await query(runner(ctx.signal), [unit]);
    const answer = answers.get(unit);
    if (answer instanceof Error) throw answer;
    return answer;
  }

  /** What `is-enabled` says, or undefined if there is no such unit. */
  async fileState(): Promise<string | undefined> {
    if (!(await machineOf(this.ctx).stat(this.ctx.use(Host).root))) return undefined;
    const state = await this.#ask('is-enabled', fileStates);
    return state === 'not-found' ? undefined : state;
  }

  /** What `is-active` says, or undefined where no systemd runs the host's units, as under a root. */
  async activeState(): Promise<string | undefined> {
    const { ctx } = this;
    // An older systemctl might act on this machine's units.
    if (ctx.use(Host).root !== '/' && (await systemdVersion(ctx)) < MIN_VERSION_FOR_ROOT)
      return undefined;
    return this.#ask('is-active', activeStates);
  }

  async #property(name: string): Promise<string | undefined> {
    const args = ['show', `--property=${name}`];
    const line = await this.#ask(name, (run, units) =>
      inOrder(
        run,
        args,
        units.filter((unit) => !isTemplate(unit)),
      ),
    );
    return line?.slice(name.length + 1);
  }

  /**
   * Whether systemd wants a daemon-reload. This unit need not be the cause: from version 255 on,
   * every unit reports it once any unit has been enabled or disabled without a reload.
   */
  async needsDaemonReload(): Promise<boolean> {
    return (await this.#property('NeedDaemonReload')) === 'yes';
  }

  async cannotReload(): Promise<boolean> {
    return (await this.#property('CanReload')) === 'no';
  }

  /** Whether the unit is known to have been running since before `time`. systemd gives whole seconds. */
  async startedBefore(time: number): Promise<boolean> {
    const started = await this.#property('ActiveEnterTimestamp');
    return Date.parse(started?.replace(/^\w+ (\S+) (\S+) UTC$/, '$1T$2Z') ?? '') + 1000 <= time;
  }
}

export const isRunning = (active: string | undefined): boolean =>
  ['active', 'reloading', 'refreshing'].includes(active ?? '');

/** Whether it runs, or is being started, as between crashes. */
export const isUnderWay = (active: string | undefined): boolean =>
  isRunning(active) || active === 'activating';
