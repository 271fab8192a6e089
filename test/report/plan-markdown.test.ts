import { expect } from 'chai';
import { parsers } from 'prettier/plugins/markdown';
import { apply, formatPlanMarkdown, plan, secret, type Plan } from '../../src/index.js';
import { Cloud, Thing } from '../support/cloud.js';

const NASTY = '``` ~~~ </details> <img src=x> a|b @octocat #12 [x](y) **z** `';

/** Every node of the document, as a GFM parser reads it. */
async function nodesOf(markdown: string): Promise<{ type: string; value?: string }[]> {
  const flatten = (node) => [node, ...(node.children ?? []).flatMap(flatten)];
  return flatten(await parsers.markdown.parse(markdown, {} as any));
}

/** A plan with this many steps of each action, and long details. */
function planOf(counts: Record<string, number>): Plan {
  const changesOf = (i: number) => [
    {
      path: 'value',
      actual: 'a\n'.repeat(30),
      expected: `b${i}\n`.repeat(30),
      reason: 'the values differ',
    },
  ];
  const steps = Object.entries(counts).flatMap(([action, count]) =>
    Array.from({ length: count }, (_, i) => ({
      task: `test.Thing/${action}-${i}`,
      action,
      changes: action === 'delete' ? [] : changesOf(i),
    })),
  );
  const summary = {
    create: 0,
    update: 0,
    replace: 0,
    delete: 0,
    refresh: 0,
    unchanged: 0,
    ...counts,
  };
  const notices = Array.from({ length: 500 }, () => ({ message: '`'.repeat(900) }));
  return {
    stack: 'big',
    hasChanges: true,
    summary,
    steps,
    notices,
    undeclared: [],
    targets: [],
  } as any;
}

describe('formatPlanMarkdown', () => {
  it('puts the summary first and deletions unfolded, and signs in the column that is coloured', async () => {
    const cloud = new Cloud();
    await apply(
      cloud.stack((stack) => ['a', 'b'].map((name) => stack.add(Thing, name, { value: 'x\n' }))),
    );
    const next = cloud.stack((stack) =>
      stack.add(Thing, 'a', { value: 'y\n', password: secret('hunter2') }),
    );
    expect(
      formatPlanMarkdown(await plan(next, { prune: true }))
        .replace(/ {9,}(?=no|test)\S.*/g, '')
        .split('\n\n'),
    ).to.deep.equal([
      '### Plan for `test`',
      '**1 to update, 1 to delete** on `cloud production`',
      '> [!WARNING]\n> This plan deletes or replaces 1 object.',
      '<details open><summary>1 to delete</summary>',
      '```diff\n-   test.Thing  b\n      id        id-2\n```',
      '</details>',
      '<details><summary>1 to update</summary>',
      '```diff\n  ~ test.Thing  a\n      value     @@ -1,1 +1,1 @@\n-                x\n+                y\n      password  (none) → (secret)\n```',
      '</details>',
    ]);
  });

  it("keeps users' text inside code", async () => {
    const cloud = new Cloud();
    cloud.account = NASTY;
    const declare = (value: string) =>
      cloud.stack((stack) =>
        stack.add(Thing, `\n${NASTY}`, {
          value: `\`\`\`\n${value}\n\`\`\`\n${NASTY}\r\`\`\`\n`,
          tags: { '```': value },
        }),
      );
    const created = await plan(declare('a'));
    await apply(created);
    for (const preview of [created, await plan(declare('b'))]) {
      const nodes = await nodesOf(formatPlanMarkdown(preview));
      const holders = nodes.filter(({ value }) => /octocat|#12|<img|a\|b/.test(value ?? ''));
      expect(holders.map(({ type }) => type)).to.deep.equal(['inlineCode', 'code']);
      expect(holders[0].value).to.include(NASTY);
      expect(nodes.at(-1)).to.include({ type: 'html', value: '</details>' });
    }
  });

  it('fits a large plan, names every deletion and replacement, and counts what it leaves out', () => {
    const text = formatPlanMarkdown(
      planOf({ create: 20_000, update: 300, replace: 20, delete: 400 }),
    );
    expect(text.length).to.be.within(55_000, 65_000);
    const named = (action: string) => text.match(new RegExp(`  ${action}-\\d+`, 'g'))?.length ?? 0;
    expect([named('delete'), named('replace')]).to.deep.equal([400, 20]);
    expect(text)
      .to.include(`${20_000 - named('create')} of the 20000 to create`)
      .and.match(/the details of \d+ to update/);
  });

  it('shows nothing else while a deletion or replacement is left out', () => {
    for (const maxLength of [4_000, 65_536]) {
      const text = formatPlanMarkdown(planOf({ create: 5, replace: 9_000, delete: 9_000 }), {
        maxLength,
      });
      expect(text.length).to.be.at.most(maxLength);
      expect(text).to.include('delete-0').and.include('replace-0').and.not.include('create-0');
      expect(text).to.match(
        /Left out for lack of room: \d+ of the 9000 to delete; \d+ of the 9000 to replace/,
      );
    }
    expect(() => formatPlanMarkdown(planOf({}), { maxLength: 10 })).to.throw('at least 4000');
  });
});
