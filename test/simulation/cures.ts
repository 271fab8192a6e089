/** Replaces text that occurs exactly once in a file of the engine. */
export interface Patch {
  readonly file: string;
  readonly from: string;
  readonly to: string;
}

/** A guard of the engine, how to take it out, and the kinds of finding that must then turn up. */
export interface Cure {
  readonly name: string;
  readonly finding: string;
  readonly patches: readonly Patch[];
  /** The family of stories that exposes it, if that is not the default. */
  readonly stories?: 'composition';
}

export function patched(source: string, { file, from, to }: Patch): string {
  const parts = source.split(from);
  if (parts.length !== 2)
    throw new Error(`${file} has "${from}" ${parts.length - 1} times, not once. Update cures.ts.`);
  return parts.join(to);
}

const patch = (file: string, from: string, to: string): Patch => ({
  file: `src/engine/${file}`,
  from,
  to,
});

/** Makes a function return at once. `before` is one of its first statements. */
const returnEarly = (file: string, before: string, value: string) =>
  patch(file, before, `return ${value};\n${before}`);

const OWNERSHIP: readonly Cure[] = [
  {
    name: 'the other inventories are asked before a deletion',
    finding: '^ours/otherStack',
    patches: [
      returnEarly(
        'plan/guards/other-owners.ts',
        'const claims = (await run.inventory.others())',
        'undefined',
      ),
    ],
  },
  {
    name: 'a forgotten object is not taken back by its marker',
    finding: '^ours/forgotten',
    patches: [patch('forget.ts', '!prototype || hasMarkers(prototype)', 'false')],
  },
  {
    name: 'protection counts from when it is declared',
    finding: '^ours/protected$',
    patches: [patch('execute.ts', 'recordProtection(run, planning)', 'false')],
  },
  {
    name: 'an object is looked for again just before it is created',
    finding: '^(ours/foreign|bound/overwrite)',
    patches: [
      patch(
        'apply/creation.ts',
        'async isOvertaken(): Promise<boolean> {',
        'async isOvertaken() { return false;',
      ),
    ],
  },
  {
    name: 'contents are replaced with their container',
    finding: '^shown/contents',
    patches: [
      returnEarly('plan/replacements.ts', 'const { node, schema } = observation;', '[]'),
      patch(
        'plan/deletions/obstacles.ts',
        'if (use.task) this.#clearUser(doomed, use.task, use);',
        'if (use.task) continue;',
      ),
    ],
  },
  {
    name: 'an old object stays while a live reference points at it',
    finding: '^ours/needed',
    patches: [
      patch('plan/orphans/keep.ts', 'if (!use) return;', 'if (!use || orphan.replaced) return;'),
    ],
  },
  {
    name: 'a reverted createFirst goes back to the original',
    finding: '^ours/original',
    patches: [patch('plan/revert.ts', 'if (earlier.length === 0) return', 'return')],
  },
  {
    name: 'a reviewed deletion is bound to its identity',
    finding: '^bound/identity',
    patches: [returnEarly('review/stale.ts', 'if (!now.identity || !reviewed.identity', '[]')],
  },
  {
    name: 'an unconfirmed creation needs proof',
    finding: '^ours/foreign',
    patches: [
      returnEarly('observe/creation-proof.ts', 'if (expects === undefined) return false;', 'true'),
    ],
  },
  {
    name: 'a blocker refuses the plan',
    finding: '^possible/',
    patches: [
      returnEarly(
        'plan/deletions/obstacles.ts',
        "if (entry) return this.#clearEntry(turn, entry, 'blocks",
        'undefined',
      ),
    ],
  },
  {
    name: 'what holds a scarce thing goes first',
    finding: '^live/PortTaken',
    patches: [
      patch(
        'plan/deletions/plan-deletions.ts',
        'order.require(node, orphan.entry.slot, why)',
        'continue',
      ),
    ],
  },
  {
    name: 'a reviewed plan binds the plain text beside a secret',
    finding: '^bound/value',
    patches: [returnEarly('review/bindings.ts', 'const recipe = output[RECIPE]();', 'SECRET')],
  },
  {
    name: 'a reviewed plan binds changes of ownership',
    finding: '^bound/adoption',
    patches: [patch('review/stale.ts', 'if (!isShown && !follows)', 'if (false)')],
  },
  {
    name: 'a step that failed says that it wrote',
    finding: '^reported/missing',
    patches: [returnEarly('apply/written.ts', 'const answer = await', 'ctx.write(hook)')],
  },
  {
    name: 'a released object keeps its secrets masked',
    finding: '^secret/',
    patches: [patch('ownership/recorder.ts', '!within && !entry.secrets', '!within')],
  },
  {
    name: 'a prune deletes at all',
    finding: '^live/leftOver',
    patches: [
      patch(
        'plan/orphans/judge.ts',
        'if (blockedBy) return keep(blockedBy);',
        "return keep('it might be needed');",
      ),
    ],
  },
];

const COMPOSITION: readonly Cure[] = [
  {
    name: 'declarations merge entry by entry',
    finding: '^scopes/plan',
    patches: [
      patch(
        '../model/scopes/merge-values.ts',
        'for (const value of values) {',
        'for (const value of values.slice(1)) {',
      ),
    ],
  },
  {
    name: 'one scope is enough to protect a task',
    finding: '^(scopes/plan|ours/protected)',
    patches: [
      patch(
        '../model/scopes/merge-options.ts',
        'sides.some(({ protect }) => protect)',
        'sides.every(({ protect }) => protect)',
      ),
    ],
  },
  {
    name: 'a run keeps to its scope',
    finding: '^scopes/outside',
    patches: [patch('../graph/select.ts', 'target.length + scope.length > 0', 'target.length > 0')],
  },
  {
    name: 'a lookup only reads',
    finding: '^lookup/written',
    patches: [patch('../model/declare.ts', '=== true || isLookup(task)', '=== true')],
  },
  {
    name: 'a generated value that is found is kept',
    finding: '^generated/again',
    patches: [patch('observe/generated.ts', 'value: found ?? generated', 'value: generated')],
  },
  {
    name: 'a write to a source is recorded before it is made',
    finding: '^writeOnly/stale',
    patches: [patch('apply/write-only.ts', 'if (feedsWriteOnly(graph, node))', 'if (false)')],
  },
  {
    name: 'a keyed digest shows a changed password',
    finding: '^writeOnly/stale',
    patches: [patch('observe/write-only/resends.ts', "? 'same' : 'changed'", "? 'same' : 'same'")],
  },
  {
    name: 'a taker of an earlier once value is refused',
    finding: '^(live/taker|writeOnly/stale)',
    patches: [patch('plan/gone-values.ts', "if (standing === 'outdated')", 'if (false)')],
  },
  {
    name: "another stack's secret stays secret",
    finding: '^secret/',
    patches: [
      patch('outputs/read-stacks.ts', 'if (!isMasked(shown)) return real;', 'return real;'),
      patch('outputs/read-stacks.ts', '= parent.redactor;', '= new parent.redactor.constructor();'),
    ],
  },
  {
    name: 'policies judge a task again once it is known',
    finding: '^policy/noBadValue',
    patches: [patch('policy/judge.ts', 'if (this.#isAsJudged(candidate))', 'if (true)')],
  },
  {
    name: 'policies judge the step of an unread object',
    finding: '^policy/noRowUpdate',
    patches: [patch('policy/judge.ts', 'steps.update(node, step);', '')],
  },
  {
    name: 'a plan asks whether a server is ready',
    finding: '^connect/early',
    patches: [patch('observe/connections/open.ts', 'await this.#notReady()', '[]')],
  },
  {
    name: 'an unread object is not replaced',
    finding: '^connect/unread',
    patches: [patch('apply/replan.ts', 'return !destroys(step);', 'return true;')],
  },
  {
    name: 'a protected object keeps its server',
    finding: '^connect/protected',
    patches: [
      patch('plan/deletions/behind-connections.ts', 'if (keys.size === 0) return;', 'return;'),
    ],
  },
  {
    name: 'what is lost with a server is counted',
    finding: '^shown/maxDeletes',
    patches: [patch('plan/deletions/behind-connections.ts', 'lost.push(...keys);', '')],
  },
  {
    name: 'the move to a new server is expected',
    finding: '^refused/WRONG_TARGET',
    patches: [patch('apply/standing-records.ts', 'recorder.expectMove(connection);', ';')],
  },
];

export const CURES: readonly Cure[] = [
  ...OWNERSHIP,
  ...COMPOSITION.map((cure): Cure => ({ ...cure, stories: 'composition' })),
];
