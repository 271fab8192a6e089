// A PostgreSQL server without a service manager: initdb and pg_ctl, run through the host.
import { basename, dirname } from 'node:path/posix';
import { DESCRIBE_DELETION, field, t, Task, task, TrueupError } from 'trueup';
import type { ChangeSet, Context, Found, TaskLookup } from 'trueup';
import { Directory, Host, type ProgramResult } from 'trueup/host';
import { passwordClause, passwordType } from './password.js';

const INITDB = [
  '--username=postgres',
  '--auth-local=reject',
  '--auth-host=scram-sha-256',
  '--encoding=UTF8',
  '--no-locale',
];

/** The folders under `base` of template1, template0 and postgres, and of temporary files. */
const BUILT_IN = ['1', '4', '5', 'pgsql_tmp'];

/**
 * A cluster, and its server on loopback. The task's name is the data folder. PostgreSQL refuses to
 * run as root, so root runs it as the owner of the folder above, which should hold nothing else.
 */
@task('postgres.Server')
export class Server extends Task {
  /** The folder of `initdb` and `pg_ctl`. */
  @field(t.string, { required: true, setting: true }) bin!: string;
  @field(t.integer, { required: true }) port!: number;
  /** That of the superuser `postgres`. Setting it takes a restart, and does not take the old one. */
  @field(passwordType, { required: true, secret: true, writeOnly: true }) password!: string;

  override locate(ctx: Context): Promise<string> {
    return ctx.use(Host).locate(ctx, this.name);
  }

  override findDependencies(stack: TaskLookup): (Task | undefined)[] {
    return [stack.get(Directory, dirname(this.name))];
  }

  /** A server that is stopped has no port, so the next apply starts it. */
  async find(ctx: Context): Promise<Found<Server> | undefined> {
    if (!(await ctx.use(Host).stat(ctx, `${this.name}/PG_VERSION`))) return undefined;
    if (!(await this.#isRunning(ctx))) return {};
    const [, , , port, , , , status] = (await this.#read(ctx, 'postmaster.pid')).split('\n');
    return status?.trim() === 'ready' ? { port: Number(port) } : {};
  }

  async apply(ctx: Context, { actual, values: { password } }: ChangeSet<Server>): Promise<void> {
    ctx.assertWritable('start PostgreSQL');
    const [data, draft] = this.#folders;
    // The folder gets its name only when it is whole, so a crash leaves at most a draft.
    const folder = actual ? data : draft;
    if (actual) await this.#stop(ctx);
    else {
      await this.#run(ctx, ['rm', '-rf', folder]);
      await this.#run(ctx, [`${this.bin}/initdb`, ...INITDB, folder]);
    }
    if (password !== undefined) {
      const stdin = `ALTER ROLE postgres ${passwordClause(ctx, password)}\n`;
      const single = ['--single', '-D', folder, '-c', 'exit_on_error=on', 'postgres'];
      await this.#run(ctx, [`${this.bin}/postgres`, ...single], { stdin });
    }
    if (!actual) await this.#run(ctx, ['mv', '--no-target-directory', folder, data]);
    const settings = `-p ${this.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=`;
    // pg_ctl puts its paths into a shell command, so it gets none of the user's.
    const start = ['start', '--wait', '-D', '.', '-l', 'server.log', '-o', settings];
    await this.#run(ctx, [`${this.bin}/pg_ctl`, ...start], { inside: true });
  }

  override [DESCRIBE_DELETION](): [string, string][] {
    return [['data', 'the whole folder, with all roles and the database postgres']];
  }

  /** The stack's own databases have gone by the time of the apply, so any that is left is another's. */
  override async checkDelete(ctx: Context): Promise<void> {
    if (ctx.phase === 'plan') return;
    const list = [
      'find',
      'base',
      'pg_tblspc',
      '-mindepth',
      '1',
      '-maxdepth',
      '1',
      '-printf',
      '%f\\0',
    ];
    const { stdout } = await this.#run(ctx, list, { inside: true });
    if (stdout.split('\0').every((name) => !name || BUILT_IN.includes(name))) return;
    throw new TrueupError('DELETE_REFUSED', 'It still has databases or tablespaces.', {
      hint: "Prune the stack's own first, and drop the others.",
    });
  }

  override async delete(ctx: Context): Promise<void> {
    ctx.assertWritable('remove PostgreSQL');
    const [data, draft] = this.#folders;
    await this.#stop(ctx);
    // One program does both, and so finishes even if the run is killed.
    const script = 'rm -rf "$1" && { [ ! -e "$0" ] || mv "$0" "$1"; } && rm -rf "$1"';
    await this.#run(ctx, ['sh', '-c', script, data, draft]);
  }

  async #isRunning(ctx: Context): Promise<boolean> {
    return (await this.#pgCtl(ctx, ['status'], [0, 3]))?.status === 0;
  }

  async #stop(ctx: Context): Promise<void> {
    if (await this.#isRunning(ctx)) await this.#pgCtl(ctx, ['stop', '--wait', '--mode=fast']);
  }

  /** Uses the programs that last started it, since a prune knows no `bin`. */
  async #pgCtl(ctx: Context, args: string[], accept = [0]): Promise<ProgramResult | undefined> {
    const bin = /^(.*)\/postgres "/.exec(await this.#read(ctx, 'postmaster.opts'))?.[1];
    if (bin === undefined) return undefined;
    return this.#run(ctx, [`${bin}/pg_ctl`, ...args, '-D', '.'], { inside: true, accept });
  }

  async #read(ctx: Context, name: string): Promise<string> {
    return String((await ctx.use(Host).readFile(ctx, `${this.name}/${name}`)) ?? '');
  }

  /** As seen from the folder above. */
  get #folders(): [data: string, draft: string] {
    return [`./${basename(this.name)}`, `./${basename(this.name)}.trueup-draft`];
  }

  /** The lock makes it wait for a program that a killed run has left at work. */
  async #run(
    ctx: Context,
    argv: string[],
    { inside = false, stdin = '', accept = [0] } = {},
  ): Promise<ProgramResult> {
    const host = ctx.use(Host);
    const parent = await host.stat(ctx, dirname(this.name), { follow: true });
    if (!parent?.uid)
      throw new TrueupError(
        'INVALID_VALUE',
        `${dirname(this.name)} must be a folder of another user than root.`,
      );
    const asOwner =
      process.getuid?.() === 0
        ? [
            'setpriv',
            `--reuid=${parent.uid}`,
            `--regid=${parent.gid}`,
            '--clear-groups',
            '--reset-env',
          ]
        : [];
    const lock = ['flock', '--close', inside ? '..' : '.'];
    const cwd = inside ? this.name : dirname(this.name);
    const result = await host.run(ctx, [...lock, ...asOwner, ...argv], { cwd, stdin });
    if (accept.includes(result.status ?? -1)) return result;
    const hint = argv.includes('start') ? `\nSee ${this.name}/server.log.` : '';
    throw new Error(`${argv[0]} failed: ${result.stderr.trim()}${hint}`);
  }
}
