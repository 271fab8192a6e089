import { formatError } from '../../src/index.js';
import { codesOf } from './oracle/possible.js';
import type { Finding } from './oracle/run.js';
import type { Clock } from './world/clock.js';
import type { Process } from './world/process.js';

export const MINUTE = 60_000;

export interface Outcome {
  /** Those of the first event that had any. The story ends there. */
  readonly findings: Finding[];
  /** Each event and, indented, what came of it. */
  readonly transcript: string[];
  /** How many plans, applies, destroys and forgets the engine made. */
  runs: number;
  /** One of `SITUATIONS` for each run that met it. */
  readonly situations: string[];
}

export interface PlayOptions {
  /** Which kinds of finding count. By default, all. */
  readonly only?: RegExp;
  /** Adds each plan and error to the transcript in full. */
  readonly verbose?: boolean;
}

/** What the playing of any story needs: it runs commands, and keeps the transcript and the findings. */
export class Stage {
  protected readonly outcome: Outcome = { findings: [], transcript: [], runs: 0, situations: [] };

  constructor(
    protected readonly options: PlayOptions,
    protected readonly clock: Clock,
  ) {}

  /** Runs the clock until the command ends or its process dies. */
  protected async finish<T>(
    process: Process,
    command: Promise<T>,
  ): Promise<{ value?: T; error?: any }> {
    this.outcome.runs++;
    let ending: { value?: T; error?: unknown } | undefined;
    command.then(
      (value) => (ending = { value }),
      (error) => (ending = { error }),
    );
    if (!(await this.clock.runUntil(() => !!ending || process.dead, 120 * MINUTE)))
      this.report([{ kind: 'live/hang', text: 'the command never ended' }]);
    return process.dead ? {} : (ending ?? {});
  }

  /** Tells of a crash or an error, and returns the error's full text. */
  protected tellEnding(error: any, process?: Process): string {
    if (process?.dead) this.say('crashes');
    if (!error) return '';
    const text = formatError(error);
    this.say(this.options.verbose ? text : `fails with ${[...new Set(codesOf(error))].join(', ')}`);
    return text;
  }

  protected say(text: string): void {
    this.outcome.transcript.push(text.replace(/^/gm, '     '));
  }

  protected report(...checks: Iterable<Finding>[]): void {
    for (const finding of checks.flatMap((findings) => [...findings])) {
      if (this.options.only?.test(finding.kind) === false) continue;
      this.outcome.findings.push(finding);
      this.say(`BREACH ${finding.kind}: ${finding.text}`);
    }
  }
}
